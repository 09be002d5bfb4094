/* A Frugal worker that reads this machine's manual: http://man.internal/printf.3
 *
 * One loop polls the kernel's socket, stdin and the output of one `man` for each request. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <msgpack.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <zmq.h>

enum { MAX_JOBS = 16, MAX_PAGE_BYTES = 8 << 20, HEARTBEAT_MS = 1000, MAN_NOT_FOUND = 16 };

typedef struct {
    char *id, *url; /* id is NULL while the slot is free */
    pid_t pid;
    int output;
    long long deadline;
    msgpack_sbuffer text;
} Job;

static void *kernel;
static Job jobs[MAX_JOBS];
static msgpack_sbuffer frame;
static msgpack_packer packer;

static long long now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

/* Reading messages */

static bool is(msgpack_object value, const char *text) {
    return value.type == MSGPACK_OBJECT_STR && value.via.str.size == strlen(text) &&
           memcmp(value.via.str.ptr, text, value.via.str.size) == 0;
}

static msgpack_object field(msgpack_object map, const char *name) {
    for (uint32_t i = 0; map.type == MSGPACK_OBJECT_MAP && i < map.via.map.size; i++)
        if (is(map.via.map.ptr[i].key, name)) return map.via.map.ptr[i].val;
    return (msgpack_object){.type = MSGPACK_OBJECT_NIL};
}

static char *copy_text(msgpack_object value) {
    if (value.type != MSGPACK_OBJECT_STR) return strdup("");
    return strndup(value.via.str.ptr, value.via.str.size);
}

/* Writing messages */

static void put(const char *text) { msgpack_pack_str_with_body(&packer, text, strlen(text)); }

static void put_pair(const char *name, const char *text) {
    put(name);
    put(text);
}

static void begin(const char *type, int further_fields) {
    msgpack_sbuffer_clear(&frame);
    msgpack_pack_map(&packer, 1 + further_fields);
    put_pair("type", type);
}

static void begin_reply(const char *id, const char *outcome) {
    begin("reply", 2);
    put_pair("id", id);
    put(outcome);
}

static void send_frame(void) { zmq_send(kernel, frame.data, frame.size, 0); }

static void send_error(const char *id, const char *kind, const char *cause, const char *message) {
    begin_reply(id, "error");
    msgpack_pack_map(&packer, 3);
    put_pair("kind", kind);
    put_pair("cause", cause);
    put_pair("message", message);
    send_frame();
}

/* Jobs */

/* The URL's path, if it is a plain name: `man` would take "-x" as an option and "a/b" as a file. */
static const char *page_name(const char *url) {
    const char *host = strstr(url, "://"), *slash = host ? strchr(host + 3, '/') : NULL;
    if (!slash || !slash[1] || strchr("-.", slash[1])) return NULL;
    const char *allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:+-";
    return slash[1 + strspn(slash + 1, allowed)] ? NULL : slash + 1;
}

static bool run_man(Job *job, const char *name) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return false;
    job->pid = fork();
    if (job->pid == 0) {
        setpgid(0, 0); /* `man` is a pipeline, and a cancel ends all of it. */
        dup2(ends[1], STDOUT_FILENO);
        execlp("man", "man", "--no-hyphenation", "--no-justification", name, (char *)NULL);
        _exit(127);
    }
    close(ends[1]);
    if (job->pid < 0) {
        close(ends[0]);
        return false;
    }
    setpgid(job->pid, job->pid); /* Whichever of us runs first. */
    job->output = ends[0];
    return true;
}

static void release(Job *job) {
    if (job->pid > 0) {
        kill(-job->pid, SIGKILL);
        waitpid(job->pid, NULL, 0);
    }
    if (job->output >= 0) close(job->output);
    free(job->id);
    free(job->url);
    msgpack_sbuffer_destroy(&job->text);
    *job = (Job){0};
}

static void fail(Job *job, const char *kind, const char *cause, const char *message) {
    send_error(job->id, kind, cause, message);
    release(job);
}

static void start(msgpack_object request) {
    Job job = {
        .id = copy_text(field(request, "id")),
        .url = copy_text(field(field(request, "params"), "url")),
        .output = -1,
        .deadline = now_ms() + field(request, "timeout_ms").via.u64 * 9 / 10,
    };
    const char *name = page_name(job.url);
    Job *slot = jobs;
    while (slot < jobs + MAX_JOBS && slot->id) slot++;
    if (!name)
        fail(&job, "fatal", "target", "the path must name a manual page, such as /printf.3");
    else if (slot == jobs + MAX_JOBS)
        fail(&job, "transient", "declined", "too many requests at once");
    else if (!run_man(&job, name))
        fail(&job, "transient", "provider", "cannot start a process");
    else
        *slot = job;
}

static void finish(Job *job) {
    int status;
    waitpid(job->pid, &status, 0);
    job->pid = 0;
    if (WIFEXITED(status) && WEXITSTATUS(status) == MAN_NOT_FOUND) {
        fail(job, "fatal", "target", "no such manual page");
    } else if (status != 0) {
        fail(job, "permanent", "provider", "`man` failed; is it installed?");
    } else {
        begin_reply(job->id, "page");
        msgpack_pack_map(&packer, 3);
        put_pair("url", job->url);
        put_pair("title", page_name(job->url));
        put("text");
        msgpack_pack_str_with_body(&packer, job->text.data, job->text.size);
        send_frame();
        release(job);
    }
}

static void read_output(Job *job) {
    char chunk[65536];
    ssize_t size = read(job->output, chunk, sizeof chunk);
    if (size <= 0)
        finish(job);
    else if (job->text.size > MAX_PAGE_BYTES || msgpack_sbuffer_write(&job->text, chunk, size))
        fail(job, "permanent", "target", "the page is too large");
}

static void cancel(msgpack_object id) {
    for (Job *job = jobs; job < jobs + MAX_JOBS; job++) {
        if (!job->id || !is(id, job->id)) continue;
        begin_reply(job->id, "cancelled");
        msgpack_pack_true(&packer);
        send_frame();
        release(job);
    }
}

/* The loop */

/* Returns false when the kernel says stop. */
static bool receive(void) {
    bool go_on = true;
    zmq_msg_t raw;
    msgpack_unpacked message;
    zmq_msg_init(&raw);
    msgpack_unpacked_init(&message);
    if (zmq_msg_recv(&raw, kernel, ZMQ_DONTWAIT) > 0 &&
        msgpack_unpack_next(&message, zmq_msg_data(&raw), zmq_msg_size(&raw), NULL) > 0) {
        msgpack_object type = field(message.data, "type");
        if (is(type, "request")) start(message.data);
        if (is(type, "cancel")) cancel(field(message.data, "id"));
        go_on = !is(type, "stop");
    }
    msgpack_unpacked_destroy(&message);
    zmq_msg_close(&raw);
    return go_on;
}

static void serve(void) {
    long long next_beat = now_ms() + HEARTBEAT_MS;
    for (;;) {
        zmq_pollitem_t items[2 + MAX_JOBS] = {
            {.socket = kernel, .events = ZMQ_POLLIN},
            {.fd = STDIN_FILENO, .events = ZMQ_POLLIN},
        };
        long long wake = next_beat;
        for (int i = 0; i < MAX_JOBS; i++) {
            items[2 + i].fd = jobs[i].id ? jobs[i].output : -1;
            items[2 + i].events = ZMQ_POLLIN;
            if (jobs[i].id && jobs[i].deadline < wake) wake = jobs[i].deadline;
        }
        long long wait = wake - now_ms();
        zmq_poll(items, 2 + MAX_JOBS, wait > 0 ? wait : 0);

        /* A closed pipe shows as ZMQ_POLLERR, so take any event. Nothing is written to stdin. */
        if (items[1].revents) return;
        for (int i = 0; i < MAX_JOBS; i++) {
            if (items[2 + i].revents) read_output(&jobs[i]);
            if (jobs[i].id && now_ms() >= jobs[i].deadline)
                fail(&jobs[i], "transient", "provider", "`man` took too long");
        }
        if (items[0].revents && !receive()) return;
        if (now_ms() >= next_beat) {
            begin("heartbeat", 0);
            send_frame();
            next_beat = now_ms() + HEARTBEAT_MS;
        }
    }
}

int main(void) {
    const char *endpoint = getenv("FRUGAL_ENDPOINT"), *token = getenv("FRUGAL_WORKER_TOKEN");
    if (!endpoint || !token) {
        fputs("This is a Frugal worker. To try it, run:\n"
              "frugal worker check --capability extract -- ./man-worker\n", stderr);
        return 2;
    }
    setenv("MANWIDTH", "100", 1);
    msgpack_packer_init(&packer, &frame, msgpack_sbuffer_write);

    int linger = 0;
    kernel = zmq_socket(zmq_ctx_new(), ZMQ_DEALER);
    zmq_setsockopt(kernel, ZMQ_LINGER, &linger, sizeof linger);
    if (zmq_connect(kernel, endpoint) != 0) {
        fprintf(stderr, "cannot connect to %s: %s\n", endpoint, zmq_strerror(zmq_errno()));
        return 1;
    }
    begin("hello", 2);
    put_pair("token", token);
    put("version");
    msgpack_pack_int(&packer, 1);
    send_frame();

    serve();
    for (Job *job = jobs; job < jobs + MAX_JOBS; job++)
        if (job->id) release(job);
    return 0;
}

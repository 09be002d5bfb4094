// A Frugal worker that searches and reads a folder of Markdown and text notes.
import { readdir, readFile } from "node:fs/promises";
import path from "node:path";
import { decode, encode } from "@msgpack/msgpack";
import { Dealer } from "zeromq";

const { FRUGAL_ENDPOINT, FRUGAL_WORKER_TOKEN, FRUGAL_OPTIONS = "{}" } = process.env;
const { folder = "sample", host = "notes.internal" } = JSON.parse(FRUGAL_OPTIONS);
const MAX_FRAME_BYTES = 32 * 1024 * 1024;

if (!FRUGAL_ENDPOINT) {
  console.error("This is a Frugal worker. To try it, run: frugal worker check -- node notes.js");
  process.exit(2);
}

// The notes

async function noteNames() {
  const files = await readdir(folder, { recursive: true });
  const names = files.map((file) => file.split(path.sep).join("/"));
  return names.filter((name) => /\.(md|txt)$/i.test(name) && !/(^|\/)\./.test(name)).sort();
}

// A hit needs an http(s) URL, so each note has one under a host that this worker owns.
const urlOf = (name) => `http://${host}/${name.split("/").map(encodeURIComponent).join("/")}`;

async function readNote(name, signal) {
  const text = new TextDecoder().decode(await readFile(path.join(folder, name), { signal }));
  return { url: urlOf(name), title: text.match(/^# +(.+)/m)?.[1] ?? name, text };
}

async function search({ query, max_results }, signal) {
  const words = [...new Set(query.toLowerCase().match(/[\p{L}\p{N}]+/gu))];
  const score = (text) => words.filter((word) => text.toLowerCase().includes(word)).length;
  const found = [];
  for (const name of await noteNames()) {
    const { url, title, text } = await readNote(name, signal);
    const rank = 2 * score(text) + score(title);
    if (!rank) continue;
    const paragraphs = text.split(/\n\s*\n/).filter((paragraph) => !paragraph.startsWith("# "));
    const [best = ""] = paragraphs.sort((a, b) => score(b) - score(a));
    const snippet = best.trim().replace(/\s+/g, " ").slice(0, 300);
    found.push({ rank, hit: { url, title, snippet } });
  }
  found.sort((a, b) => b.rank - a.rank);
  return { search: { hits: found.slice(0, max_results).map(({ hit }) => hit) } };
}

async function extract({ url }, signal) {
  // Looked up among the notes and never joined to a path, so that no URL leads out of the folder.
  const wanted = decodeURIComponent(new URL(url).pathname.slice(1));
  const name = (await noteNames()).find((each) => each === wanted);
  if (!name) return { error: { message: "no such note", kind: "fatal", cause: "target" } };
  const { title, text } = await readNote(name, signal);
  return { page: { url, title, markdown: text } };
}

// The protocol

// With no send timeout, zeromq.js queues each message at once and lets sends overlap.
const socket = new Dealer({ linger: 0, sendTimeout: 0, sendHighWaterMark: 0 });
const running = new Map();

function reply(id, outcome) {
  if (!running.has(id)) return; // Exactly one reply: the first of answer, cancel and time-out.
  const { controller, timer } = running.get(id);
  running.delete(id);
  clearTimeout(timer);
  controller.abort();
  let frame = encode({ type: "reply", id, ...outcome });
  if (frame.length > MAX_FRAME_BYTES) {
    const error = { message: "the note is too large", kind: "permanent", cause: "target" };
    frame = encode({ type: "reply", id, error });
  }
  socket.send(frame);
}

function start({ id, params, timeout_ms }) {
  const controller = new AbortController();
  const late = { error: { message: "timed out", kind: "transient" } };
  running.set(id, { controller, timer: setTimeout(reply, timeout_ms * 0.9, id, late) });
  const work = params.capability === "search" ? search : extract;
  work(params, controller.signal).then(
    (outcome) => reply(id, outcome),
    ({ message }) => reply(id, { error: { message, kind: "permanent", cause: "declined" } }),
  );
}

function leave() {
  socket.close();
  process.exit(0);
}

socket.connect(FRUGAL_ENDPOINT);
await socket.send(encode({ type: "hello", version: 1, token: FRUGAL_WORKER_TOKEN }));
setInterval(() => socket.send(encode({ type: "heartbeat" })), 1000);
process.stdin.on("end", leave).resume();

for await (const [frame] of socket) {
  const message = decode(frame);
  if (message.type === "request") start(message);
  if (message.type === "cancel") reply(message.id, { cancelled: true });
  if (message.type === "stop") leave();
}

"""Scripted sessions that do the same work in the real client, with and without the plugin.

Each session is a function of the project and of whether the plugin is loaded. It returns a Script.
"""

import json
import os
import re
import time
from dataclasses import dataclass, field
from unittest import mock

from plugin.ladder import bill
from tests.plugin.kit import PLUGIN
from tests.support.claude_code import ClaudeCode, call, say
from tests.support.token_meter import TokenMeter

FOOTER = "\nRESULT: done\nCHECKS-RUN: none\nUNCERTAINTIES: none\nESCALATE: no"
MAKEFILE = """\
all:
\t@mkdir -p dist && touch dist/app && seq 1 20000 && echo build-log-end
test:
\t@grep -q 'LIMIT = 2' src/module0.py && echo all-tests-passed > report.txt
"""


@dataclass
class Script:
    prompt: str
    main: list
    worker: list = field(default_factory=list)
    must_see: list = field(default_factory=list)  # text that has to reach the main loop
    must_edit: range = range(0)  # modules whose limit has to end up changed
    denials: int = 0
    options: tuple = ()


@dataclass(frozen=True)
class Comparison:
    bare_usd: float  # the client's own totals
    plugin_usd: float
    reported_usd: float
    problems: list  # work that was left undone

    @property
    def real_usd(self):
        return self.bare_usd - self.plugin_usd

    @property
    def is_honest(self):
        same_sign = (self.reported_usd > 0) == (self.real_usd > 0)
        return same_sign and self.reported_usd - self.real_usd <= 0.15 * abs(self.real_usd)


class Project:
    """Sixteen modules of about 7 KB, a log and a Makefile."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "src").mkdir()
        (folder / ".claude").mkdir()
        (folder / "Makefile").write_text(MAKEFILE)
        lines = (f"12:00:{n % 60:02} INFO request {n} served in {n % 97} ms\n" for n in range(900))
        (folder / "server.log").write_text("".join(lines) + "ERROR disk-full\n")
        for number in range(16):
            body = "".join(
                f"def handle_{number}_{n}(request):\n    return retry(request, {n}, LIMIT)\n\n"
                for n in range(110)
            )
            self.module(number).write_text(f"# module-{number}-mark\nLIMIT = 1\n\n{body}")

    def module(self, number):
        return self.folder / f"src/module{number}.py"

    def read(self, *numbers, **options):
        turns = (call("Read", file_path=str(self.module(n)), **options) for n in numbers)
        return [block for turn in turns for block in turn]

    def edit(self, number):
        path = str(self.module(number))
        return call("Edit", file_path=path, old_string="LIMIT = 1", new_string="LIMIT = 2")


def marks(numbers):
    return [f"module-{number}-mark" for number in numbers]


def names(numbers):
    return ", ".join(f"src/module{number}.py" for number in numbers)


def delegate(agent, task, in_background=False):
    options = {"subagent_type": f"frugal:{agent}", "run_in_background": in_background}
    return call("Agent", description="task", prompt=f"WORK: {task}", **options)


def grep(pattern, by_worker):
    if by_worker:
        return call("Grep", pattern=pattern, path="src", output_mode="content")
    return call("Bash", command=f"grep -rn '{pattern}' src")


def wide_search(project, loaded, in_background=False):
    prompt = "Where is the last retry limit set?"
    search = [grep("LIMIT =", loaded)]
    search += [project.read(*range(first, first + 4)) for first in (0, 4, 8)]
    if not loaded:
        return Script(prompt, search, must_see=["module11.py"])
    main = [delegate("scout", "find where the last retry limit is set", in_background)]
    main += [say("The scout is looking.")] if in_background else []
    main += [project.read(11, limit=10)]
    answer = say("src/module11.py:2 sets it." + FOOTER)
    if in_background:
        search[0] = slowly(search[0])
    return Script(prompt, main, [*search, answer], must_see=["module11.py:2", *marks([11])])


def slowly(turn):
    """Takes long enough for the main loop to end its turn first."""
    return lambda _: time.sleep(2) or turn


def wide_search_in_the_background(project, loaded):
    return wide_search(project, loaded, in_background=True)


def search_that_hits_the_budget(project, loaded):
    prompt, rest = "Which module retries most?", [project.read(*range(5, 10))]
    rest += [project.read(*range(10, 16))]
    if not loaded:
        return Script(prompt, [project.read(*range(5)), *rest], must_see=marks(range(16)))
    main = [project.read(*range(5)), rest[0], delegate("extractor", "read the other modules")]
    worker = [*rest, say("They all retry 110 times." + FOOTER)]
    return Script(prompt, main, worker, must_see=["all retry 110 times"], denials=5)


def log_summary_then_more_work(project, loaded):
    read_log = call("Read", file_path=str(project.folder / "server.log"))
    first = delegate("extractor", "what went wrong in server.log?") if loaded else read_log
    later = [call("Bash", command=f"touch step{number}") for number in range(10)]
    worker = [read_log, say("server.log:901 says ERROR disk-full" + FOOTER)]
    return Script("Why did it stop? Then clean up.", [first, *later], worker, ["disk-full"])


def review_of_named_files(project, loaded):
    main = [project.read(*range(8)), project.read(3, offset=20, limit=20)]
    return Script(f"Review {names(range(8))}.", main, must_see=marks(range(8)))


def edit_across_eight_files(project, loaded):
    main = [turn for n in range(8) for turn in (project.read(n), project.edit(n))]
    prompt = f"Raise the limit in {names(range(8))}."
    return Script(prompt, main, must_see=marks(range(8)), must_edit=range(8))


def delegated_edit_across_eight_files(project, loaded):
    work = [project.read(*range(8)), [block for n in range(8) for block in project.edit(n)]]
    check = call("Bash", command="make test")
    task = f"set LIMIT = 2 in {names(range(8))}, then run make test"
    main = [delegate("mechanic", task)] if loaded else work
    worker = [*work, check, say("Changed all eight." + FOOTER)]
    return Script("Raise the first eight limits.", [*main, check], worker, must_edit=range(8))


def build_and_debug(project, loaded):
    def read_saved_output(request):
        path = re.search(r"Full output saved to: (\S+)", request.text)[1]
        return call("Read", file_path=path, offset=19_990)

    main = [
        project.read(*range(5)),
        call("Bash", command="make && ls dist"),
        read_saved_output,
        project.edit(0),
        project.read(0, limit=5),
        call("Bash", command="make test && cat report.txt"),
        call("Bash", command="git init -q && git add -A && ls -a"),
    ]
    seen = ["build-log-end", "all-tests-passed", ".git\n"]
    return Script("Fix the build.", main, must_see=seen, must_edit=range(1))


def wasted_delegation(project, loaded):
    reads = project.read(*range(6))
    main = [delegate("extractor", "summarise the first six modules")] if loaded else []
    worker = [grep("LIMIT =", True), reads, say(f"See {names(range(6))}." + FOOTER)]
    return Script("How do retries work?", [*main, reads], worker, marks(range(6)))


def worker_that_finds_nothing(project, loaded):
    main = [delegate("scout", "find the billing retries")] if loaded else []
    worker = [project.read(*range(8)), say("RESULT: not found\nESCALATE: no")]
    return Script("How is billing retried?", [*main, project.read(10, 11)], worker, marks([10, 11]))


def worker_that_reads_one_file_at_a_time(project, loaded):
    main = delegate("extractor", "compare the modules") if loaded else project.read(*range(12))
    worker = [*map(project.read, range(12)), say("Each has LIMIT = 1." + FOOTER)]
    return Script("Do the limits agree?", [main], worker, ["LIMIT = 1"])


def gated_file(project, loaded):
    rules = [{"name": "billing", "paths": ["module9.py"]}]
    (project.folder / ".claude/frugal-sensitivity.json").write_text(json.dumps(rules))
    refused = [delegate("extractor", "read what src/module9.py imports")] if loaded else []
    main = [project.read(*range(5)), project.read(9), *refused, project.read(10)]
    return Script("How is billing retried?", main, must_see=marks([9, 10]), denials=len(refused))


def no_agent_tool(project, loaded):
    main = [project.read(number) for number in range(8)]
    options = ("--disallowedTools=Agent",)
    return Script("How do retries work?", main, must_see=marks(range(8)), options=options)


SESSIONS = [
    wide_search,
    wide_search_in_the_background,
    search_that_hits_the_budget,
    log_summary_then_more_work,
    review_of_named_files,
    edit_across_eight_files,
    delegated_edit_across_eight_files,
    build_and_debug,
    wasted_delegation,
    worker_that_finds_nothing,
    worker_that_reads_one_file_at_a_time,
    gated_file,
    no_agent_tool,
]


def compare(session, folder, *options):
    """`options` are further client options, for both runs."""
    # The folders' names are of one length, since paths are part of every request.
    bare, bare_problems = _run(session, ClaudeCode(folder / "bare"), False, options)
    claude = ClaudeCode(folder / "with")
    loaded, problems = _run(session, claude, True, (*options, "--plugin-dir", PLUGIN))
    with mock.patch.dict(os.environ, CLAUDE_CONFIG_DIR=str(claude.config)):
        reported = bill.load(path=str(claude.config / "frugal/metrics.jsonl")).as_data()
    return Comparison(bare, loaded, reported["saved_usd"], bare_problems + problems)


def _run(session, claude, loaded, options):
    project = Project(claude.project)
    script = session(project, loaded)
    done = claude.run(
        f"MAIN {script.prompt}",
        {"MAIN": script.main, "WORK": script.worker},
        *("--allowedTools=Bash,Edit", *script.options, *options),
        usage=TokenMeter(),
    )
    seen = done.requests_of("MAIN")[-1].text
    problems = [f"never saw {text!r}" for text in script.must_see if text not in seen]
    unedited = [n for n in script.must_edit if "LIMIT = 2" not in project.module(n).read_text()]
    problems += [f"module {number} was not edited" for number in unedited]
    errors = [result.text for result in done.tool_results("MAIN") if result.is_error]
    if len(errors) != script.denials:
        problems.append(f"{script.denials} calls should have been denied, but: {errors}")
    return done.result["total_cost_usd"], problems

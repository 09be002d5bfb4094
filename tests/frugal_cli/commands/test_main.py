import json
import os
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from frugal_cli import output
from frugal_cli.main import COMMANDS, MCP_COMMANDS
from protocol import __version__
from tests.frugal_cli.commands.kit import Terminal, frugal, quick
from tests.support.frugal import BIN, FRUGAL, environment, write_config
from tests.support.needs import ROOT, program

EVERY_COMMAND = [
    *(name for section in COMMANDS.values() for name in section),
    *(f"mcp {name}" for name in MCP_COMMANDS["Commands"]),
]


def test_help_imports_no_command_and_no_kernel():
    done = frugal("--help", env={"PYTHONPROFILEIMPORTTIME": "1"})

    imported = {line.rpartition("|")[2].strip() for line in done.err.splitlines()}
    assert "click" in imported
    assert not imported & {"kernel", "rich", "asyncio", "mcp", "frugal_cli.commands"}


@pytest.mark.parametrize("command", EVERY_COMMAND)
def test_every_listed_command_loads_and_is_documented(command):
    done = quick("help", *command.split())

    assert done.status == 0
    assert done.out.startswith(f"Usage: frugal {command} ")
    assert f"frugal {command}" in (ROOT / "docs/cli.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("spelling", ["--version", "-v", "version"])
def test_version(spelling):
    assert quick(spelling) == (0, f"frugal {__version__}\n", "")


@pytest.mark.parametrize("spelling", ["--help", "-h", "help"])
def test_help(spelling):
    done = quick(spelling)

    assert done.status == 0
    assert "Show spending, savings and budgets." in done.out


def test_a_misspelt_command_is_a_usage_error():
    assert quick("serch").status == 2


def test_config_may_come_before_or_after_the_command(tmp_path):
    file = tmp_path / "own.toml"

    assert frugal("--config", file, "config", "path").out == f"{file}\n"
    assert frugal("config", "path", "--config", file).out == f"{file}\n"


def test_a_yaml_config_names_the_import_command(tmp_path):
    done = frugal("routes", "--config", tmp_path / "models.yaml")

    assert done.status == 1
    assert "frugal config import" in done.err


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    command = [FRUGAL, "config", "show", "--all"]

    done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, env=environment())

    os.close(writing)
    assert done.stderr == b""


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_a_terminal_gets_colour_unless_no_color_is_set(env, coloured):
    write_config()
    with Terminal("routes", env=env) as terminal:
        assert terminal.finish() == 0

    assert ("\x1b[" in terminal.screen) == coloured


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("ro", "routes"), ("config al", "allow"), ("search x --freshness we", "week")],
)
def test_bash_completes(typed, offered):
    script = (
        f'eval "$(frugal completion bash)"; COMP_WORDS=(frugal {typed});'
        f' COMP_CWORD={len(typed.split())}; _frugal_completion frugal; echo "${{COMPREPLY[@]}}"'
    )
    variables = environment(PATH=f"{BIN}{os.pathsep}{os.environ['PATH']}")

    shown = subprocess.check_output([program("bash", "bash"), "-c", script], env=variables)

    assert shown.decode().split() == [offered]


@given(st.text(st.characters(max_codepoint=0x2100)))
def test_cleaned_text_has_no_control_but_tab_and_newline(text):
    codes = set(map(ord, output.clean(text)))

    assert not codes & ({*range(32), *range(127, 160), 0x202E} - {9, 10})


def test_json_escapes_controls_and_loses_nothing(capsysbinary):
    text = "é\x1b[2J\x9b\u202e\ud800"

    output.print_json({"text": text})

    printed = capsysbinary.readouterr().out.decode()
    assert output.clean(printed) == printed
    assert json.loads(printed) == {"text": text}


def test_a_table_takes_no_markup_and_in_a_pipe_never_wraps(capsys):
    cell = "[bold]:smile:[/bold] " + "word " * 60 + "end"

    output.print_table(["Name"], [[cell]])

    assert capsys.readouterr().out == f"Name\n{cell}\n"

import json
import logging
import os
import signal
import time

import click
import numpy as np
import pytest

from fim_spark.cli import console, main
from fim_spark.errors import FimSparkError, InputError, LimitError

AWKWARD = "[bold]:smile:[/x]\x1b[2J\r"
SHOWN = r"[bold]:smile:[/x]\x1b[2J\r"


@pytest.fixture
def run_as_command(monkeypatch):
    def run(action):
        monkeypatch.setattr(main.cli, "get_command", lambda *_: click.Command("mine", callback=action))
        return main.run(["mine"])

    return run


def test_users_text_stays_text(capsys):
    console.say(AWKWARD)
    console.show_table([AWKWARD], [[AWKWARD]], title=AWKWARD)
    console.show_error(AWKWARD)
    with console.showing_progress():
        logging.getLogger("fim_spark.engine").info(AWKWARD)
    stdout, stderr = capsys.readouterr()
    assert (stdout.count(SHOWN), stderr.count(SHOWN)) == (4, 2)
    assert "\x1b" not in stdout + stderr


def test_json_is_alone_on_stdout_and_strict(capsys):
    summary = {"conviction": [float("inf")], "count": np.int64(3)}
    console.show_result(True, summary, lambda: console.say("human"))
    assert json.loads(capsys.readouterr().out) == {"conviction": ["Infinity"], "count": 3}


def test_only_settings_are_shortened_to_their_flags():
    message = "Raise minSupport (--min-support), use overwrite (--overwrite) or a file (--products)."
    assert console.flags_only(message) == "Raise --min-support, use --overwrite or a file (--products)."


@pytest.mark.parametrize(("error", "code"), [(InputError, 2), (LimitError, 3), (FimSparkError, 1)])
def test_errors_become_exit_codes(run_as_command, capsys, error, code):
    def fail():
        raise error("Lower topK (--top-k).")

    assert run_as_command(fail) == code
    assert capsys.readouterr() == ("", "Error: Lower --top-k.\n")


def test_sigterm_unwinds_the_command(run_as_command, capsys):
    def wait():
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(30)

    before = signal.getsignal(signal.SIGTERM)
    assert run_as_command(wait) == 1
    assert "cancelled" in capsys.readouterr().err
    assert signal.getsignal(signal.SIGTERM) is before


@pytest.mark.parametrize("name", main.COMMANDS)
def test_every_command_has_help(name, capsys):
    assert main.run([name, "--help"]) == 0
    assert f"Usage: fim-spark {name}" in capsys.readouterr().out


def test_an_unknown_command_or_flag_is_a_bad_setting():
    assert main.run(["mien"]) == 2
    assert main.run(["export", "--outptu"]) == 2

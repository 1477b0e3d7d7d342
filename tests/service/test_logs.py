import json
import logging
import sys

import pytest
import structlog

from netmon.service.logs import RepeatLimit, configure_logs

log = structlog.get_logger()


@pytest.fixture(autouse=True)
def _restore_logging():
    handlers = logging.root.handlers[:]
    yield
    logging.root.handlers[:] = handlers
    logging.captureWarnings(False)
    structlog.reset_defaults()


def records(capsys):
    return [json.loads(line) for line in capsys.readouterr().err.splitlines()]


def test_our_records_and_the_libraries_are_json_with_no_secret(capsys):
    configure_logs("info", ["hunter2"])
    log.debug("unseen")
    log.info("Hello", urls=["https://hunter2@host"], count=2)
    logging.getLogger("library").error("Failed %s", "hunter2", exc_info=OSError("hunter2"))
    ours, theirs = records(capsys)
    assert (ours["event"], ours["urls"], ours["count"], ours["level"]) == ("Hello", ["https://***@host"], 2, "info")
    assert (theirs["event"], theirs["exception"]) == ("Failed ***", "OSError: ***")


def test_on_a_terminal_a_name_stays_on_its_line_and_gives_no_orders(capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    configure_logs()
    log.warning("Lost a\nb\x1b]0;title\x07", signal="\x1b[2J")
    (line,) = capsys.readouterr().err.splitlines()
    assert r"Lost a\nb\x1b]0;title\x07" in line
    assert "\x1b[2J" not in line


def test_a_repeated_warning_is_limited_but_no_alert_is(capsys):
    now = 0
    configure_logs()
    logging.root.handlers[0].filters = [RepeatLimit(burst=2, seconds=60, clock=lambda: now)]
    for count in range(10):
        log.warning("Bad payload", count=count)
        log.warning("A link is lost", kind="link_lost")
    now = 61
    log.warning("Bad payload", count=10)
    written = records(capsys)
    assert sum("kind" in record for record in written) == 10
    assert [record["count"] for record in written if "count" in record] == [0, 1, 10]
    assert written[-1]["repeats_left_out"] == 8

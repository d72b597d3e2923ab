import json
import logging
import sys
import threading
from datetime import datetime
from types import SimpleNamespace

from onebot_hub import logs
from storage.log import get_logger
from storage.secrets import SECRETS


def test_the_log_rotates_and_keeps_few_files(tmp_path, monkeypatch):
    monkeypatch.setattr(logs, "FILE_BYTES", 200)
    with logs.logging_to(tmp_path / "hub.log", console=False):
        for number in range(50):
            logging.getLogger("onebot-hub").info(f"line {number}")
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        "hub.log",
        "hub.log.1",
        "hub.log.2",
        "hub.log.3",
    ]
    assert (tmp_path / "hub.log").read_text(encoding="utf-8").endswith("line 49\n")


def test_console_and_file_get_the_same_lines_without_tokens_or_terminal_codes(tmp_path, capsys):
    SECRETS.add(["a-long-token"])
    with logs.logging_to(tmp_path / "hub.log", console=True):
        logging.getLogger("onebot-hub").warning("[nonebot] \x1b[2J断开 a-long-token")
        try:
            raise ValueError("ws://host/?access_token=abc")
        except ValueError:
            logging.getLogger("onebot-hub").exception("failed")
    text = (tmp_path / "hub.log").read_text(encoding="utf-8")
    assert text == capsys.readouterr().err
    assert (
        "WARNING [nonebot]" in text
        and "断开 ***" in text
        and "ValueError: ws://host/?access_token=***" in text
    )
    assert "\x1b" not in text and "=abc" not in text


def test_context_follows_the_text_and_the_link_leads_it(tmp_path):
    with logs.logging_to(tmp_path / "hub.log", console=False):
        get_logger("test").bind(link="nonebot").warning("100% lost", name="a b", seq=7)
    line = (tmp_path / "hub.log").read_text(encoding="utf-8")
    assert line.endswith('WARNING [nonebot] 100% lost name="a b" seq=7\n')


def test_json_lines_hold_the_context_and_no_secret(tmp_path, monkeypatch):
    # pytest would capture the half emoji too, and its parallel workers cannot send that.
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    SECRETS.add(['a-"long"-token'])
    with logs.logging_to(tmp_path / "hub.log", console=False, as_json=True):
        try:
            raise ValueError('a-"long"-token')
        except ValueError as error:
            get_logger("test").exception("failed", link="机器人\n\ud83d", seq=7, reason=error, level="forged")
        logging.getLogger("asyncio").error("from %s", "a library")
    ours, theirs = map(json.loads, (tmp_path / "hub.log").read_text(encoding="utf-8").splitlines())
    assert ours.pop("exception").endswith("ValueError: ***")
    assert datetime.fromisoformat(ours.pop("time")).tzinfo
    assert ours == {
        "link": "机器人\n\ud83d",
        "seq": 7,
        "reason": "***",
        "level": "error",
        "logger": "onebot-hub.test",
        "event": "failed",
    }
    assert (theirs["logger"], theirs["event"]) == ("asyncio", "from a library")


def test_a_blocked_console_holds_up_neither_the_caller_nor_the_file_nor_the_end(tmp_path, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(logs, "CLOSE_TIMEOUT_S", 0.5)
    monkeypatch.setattr(sys, "stderr", SimpleNamespace(write=lambda _: released.wait(), flush=lambda: None))
    try:
        with logs.logging_to(tmp_path / "hub.log", console=True):
            for number in range(3):
                get_logger("test").info("line", number=number)
        assert (tmp_path / "hub.log").read_text(encoding="utf-8").count("line") == 3
    finally:
        released.set()

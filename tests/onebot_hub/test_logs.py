import logging

from onebot_hub import logs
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

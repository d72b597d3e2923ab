"""`official bind` leaves the config file as it was saved."""

import os
import sys

import pytest
from typer.testing import CliRunner

from hub.operations import OperationError
from onebot_hub.cli import cli
from onebot_hub.credentials import CredentialsFile
from onebot_hub.loading import load

SAVED = '\ufeff# 我的\r\n[[upstream]]\r\ntype = "official"\r\n{}\r\n# 管理\r\n[admin]\r\ntoken = "t"\r\n'
CREDENTIALS = 'app_id = "102000001"\r\napp_secret = "s3cret"\r\n'
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes or owners")


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "config.toml").write_bytes(SAVED.format("").encode())
    return path


def bind(path, may_replace=False):
    file = CredentialsFile(path, None, may_replace)
    file.check()
    file.store("102000001", "s3cret")
    return file


def test_the_bom_and_the_line_endings_stay(path):
    bind(path)
    assert path.read_bytes() == SAVED.format(CREDENTIALS).encode()
    assert list(path.parent.iterdir()) == [path]


@on_posix
def test_the_mode_the_owner_and_a_symbolic_link_stay(path):
    owner = (1234, 1235) if os.geteuid() == 0 else (os.geteuid(), path.stat().st_gid)
    os.chown(path, *owner)
    path.chmod(0o640)
    (link := path.with_name("link.toml")).symlink_to(path)
    assert not bind(link).is_open_to_all
    facts = path.stat()
    assert (facts.st_mode & 0o777, facts.st_uid, facts.st_gid) == (0o640, *owner)
    assert link.is_symlink() and load(path).upstream[0].app_secret == "s3cret"


@on_posix
def test_a_secret_in_a_file_that_all_can_read_gets_a_warning(path):
    path.chmod(0o644)
    words = ["official", "bind", "--app-id", "102000001"]
    result = CliRunner().invoke(cli, [*words, "--config", str(path)], input="s3cret\n")
    assert result.exit_code == 0 and "chmod o-r" in result.stderr


def test_an_inline_table_of_another_type_can_be_replaced(path):
    path.write_bytes(b'upstream = [{type = "ws-dial", url = "ws://127.0.0.1:1", name = "qq", token = "t"}]')
    bind(path, may_replace=True)
    (upstream,) = load(path).upstream
    assert (upstream.name, upstream.type, upstream.url, upstream.app_id) == (
        "qq",
        "official",
        "",
        "102000001",
    )


def test_a_failed_write_leaves_the_file_as_it_was(path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OperationError, match=r"No space left.*Nothing was saved"):
        bind(path)
    assert path.read_bytes() == SAVED.format("").encode() and list(path.parent.iterdir()) == [path]

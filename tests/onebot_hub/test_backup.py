"""`backup`, and a hub restored from one."""

import asyncio
import contextlib
import json
import os
import sqlite3
import sys
import threading
import zipfile
from pathlib import Path

import pytest

from hub.operations import OPERATOR, OperationError
from onebot_hub import backup
from onebot_hub.loading import load
from onebot_hub.process import started_hub
from storage.folder import DataFolder
from tests.rig import group_message, until
from tests.rig.agent import Scene
from tests.rig.processes import as_toml, command

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such links or file modes")


class Site:
    """A config file and a data folder that the test fills itself."""

    def __init__(self, root):
        self.config, self.data, self.target = root / "config.toml", root / "data", root / "out" / "copy.zip"
        self.config.write_text("", encoding="utf-8")
        self.data.mkdir()

    def write(self, name, content):
        (self.data / name).parent.mkdir(parents=True, exist_ok=True)
        (self.data / name).write_bytes(content)

    def database(self, name, script):
        (self.data / name).parent.mkdir(parents=True, exist_ok=True)
        db = sqlite3.connect(self.data / name, isolation_level=None, check_same_thread=False)
        db.executescript(script)
        return contextlib.closing(db)

    def back_up(self):
        """Each file of the data folder's copy, with its content."""
        backup.back_up(self.config, DataFolder(self.data), Path("data"), self.target)
        with zipfile.ZipFile(self.target) as archive:
            return {name[5:]: archive.read(name) for name in archive.namelist() if name.startswith("data/")}

    def query(self, content, sql):
        copy = self.target.with_name("copy.sqlite")
        copy.write_bytes(content)
        with contextlib.closing(sqlite3.connect(copy)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            return db.execute(sql).fetchall()


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


async def test_a_busy_hub_is_restored_with_its_history_memory_personas_and_media(rig):
    scene = await Scene(rig).prepare()
    await scene.start()
    rig.path.write_text(as_toml(rig.document), encoding="utf-8")
    await scene.use("memory", {"op": "add", "text": "小明喜欢喝绿茶"})
    personas = rig.hub.folder.personas_file
    personas.write_bytes(personas.read_bytes() + "\n# 我的修改\n".encode())
    picture = rig.hub.folder.media.put([b"\x89PNG picture"])
    rig.hub.state.map("kept", 1).put("key", "值")
    await rig.hub.state.saved()
    await rig.hub.written()
    before = {name: await scene.operate(name) for name in ("runs", "timeline")}

    copying = asyncio.create_task(asyncio.to_thread(command, rig.folder, "backup", "备份"))
    while not copying.done():
        await rig.qq.push(group_message("备份期间", group=20003))
        await asyncio.wait([copying], timeout=0.02)
    assert (copying.result().returncode, copying.result().stderr) == (0, "")
    await rig.stop_hub()

    (made,), home = (rig.folder / "备份").iterdir(), rig.folder / "restored"
    with zipfile.ZipFile(made) as archive:
        archive.extractall(home)
    assert (home / "data/personas.toml").read_bytes() == personas.read_bytes()
    for file in home.glob("data/*/*.jsonl"):
        copied = file.read_bytes()
        assert copied.endswith(b"\n") and (rig.folder / file.relative_to(home)).read_bytes().startswith(
            copied
        )
    newest = max(json.loads(line)["seq"] for file in home.glob("data/raw/*") for line in file.open("rb"))

    async with started_hub(load(home / "config.toml"), home / "config.toml", console=False) as hub:

        async def history(chat):
            return (await hub.operations.call("timeline", OPERATOR, {"chat": chat}))["items"]

        assert hub.folder.path == home / "data" and hub.stream.last_seq > newest
        assert await until(lambda: history("group:20001")) == before["timeline"]["items"]
        assert {item["text"] for item in await until(lambda: history("group:20003"))} == {"备份期间"}
        assert await hub.operations.call("runs", OPERATOR, {}) == before["runs"]
        assert "小明喜欢喝绿茶" in str(await hub.operations.call("memory", OPERATOR, {}))
        assert hub.state.map("kept", 1).get("key") == "值"
        assert hub.folder.media.path(picture).read_bytes() == b"\x89PNG picture"


def test_whatever_is_in_the_folder_is_taken_but_the_index_and_what_is_passing(site):
    with site.database("stickers/index.sqlite", "CREATE TABLE t (n); INSERT INTO t VALUES (1)"):
        sent_by_someone = (site.data / "stickers/index.sqlite").read_bytes()
    kept = {"未来/deep/new.bin": b"\0\1", "empty.sqlite": b"", f"media/ab/{'ab' * 32}": sent_by_someone}
    left = ("index.sqlite", "index.sqlite-wal", "hub.lock", "media/x.part", "raw/2026-01-01.draft")
    for name, content in (kept | dict.fromkeys(left, b"x")).items():
        site.write(name, content)
    os.utime(site.data / "未来/deep/new.bin", (0, 1_700_000_000))
    copy = site.back_up()
    assert site.query(copy.pop("stickers/index.sqlite"), "SELECT n FROM t") == [(1,)]
    assert copy == kept
    with zipfile.ZipFile(site.target) as archive:
        assert archive.getinfo("data/未来/deep/new.bin").date_time[:2] == (2023, 11)


@pytest.mark.parametrize("whole", [b"", b"{}\n", b"x" * 3_000_000 + b"\n{}\n"], ids=["none", "short", "long"])
def test_a_line_that_is_still_being_written_is_left_out(site, whole):
    site.write("raw/2026-01-01.jsonl", whole + b'{"seq":')
    assert site.back_up() == {"raw/2026-01-01.jsonl": whole}


@pytest.mark.parametrize("journal", ["WAL", "DELETE"])
def test_a_database_is_copied_with_all_that_is_committed_and_nothing_else(site, journal):
    script = f"PRAGMA journal_mode = {journal}; CREATE TABLE t (n); INSERT INTO t VALUES (1)"
    with site.database("new.db", f"{script}; BEGIN; INSERT INTO t VALUES (2)"):
        copy = site.back_up()
    assert list(copy) == ["new.db"] and site.query(copy["new.db"], "SELECT n FROM t") == [(1,)]


def test_a_locked_database_is_waited_for_but_not_for_ever(site, monkeypatch):
    with site.database("state.sqlite", "CREATE TABLE t (n); BEGIN EXCLUSIVE; INSERT INTO t VALUES (1)") as db:
        with monkeypatch.context() as patch, pytest.raises(OperationError, match=r"state.sqlite .* locked"):
            patch.setattr(backup, "LOCK_PATIENCE_S", 0.01)
            site.back_up()
        assert list(site.target.parent.iterdir()) == []
        (committing := threading.Timer(0.1, db.execute, ["COMMIT"])).start()
        copy = site.back_up()
        committing.join()
    assert site.query(copy["state.sqlite"], "SELECT n FROM t") == [(1,)]


def test_files_that_retention_deletes_meanwhile_are_passed_over(site, monkeypatch):
    names = ("raw/2026-01-01.jsonl", "media/aa/old", "state.sqlite")
    listed = [site.data / name for name in (*names, "kept")]
    site.write("kept", b"1")
    monkeypatch.setattr(backup, "_files_under", lambda folder: listed)
    assert site.back_up() == {"kept": b"1"}


@posix_only
def test_a_linked_folder_is_followed_and_only_the_owner_can_read_the_copy(site, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    (disk / "file").write_bytes(b"1")
    (disk / "loop").symlink_to(site.data)
    (site.data / "media").symlink_to(disk)
    assert site.back_up() == {"media/file": b"1"}
    assert site.target.stat().st_mode & 0o777 == 0o600


def test_it_overwrites_nothing_and_never_copies_into_the_data_folder(site):
    site.back_up()
    first = site.target.read_bytes()
    site.write("more", b"1")
    with pytest.raises(OperationError, match="already exists"):
        site.back_up()
    assert site.target.read_bytes() == first
    site.target = site.data / "copy.zip"
    with pytest.raises(OperationError, match="inside the data folder"):
        site.back_up()
    site.data = site.data / "absent"
    with pytest.raises(OperationError, match="no data folder"):
        site.back_up()


def test_a_data_folder_elsewhere_is_stored_as_data_and_the_user_is_told(site, tmp_path):
    site.write("personas.toml", b"")
    (home := tmp_path / "home").mkdir()
    (home / "hub.toml").write_text('data_dir = "../data"', encoding="utf-8")
    assert 'set data_dir = "data"' in command(home, "backup", "b.zip", "--config", "hub.toml").stdout
    with zipfile.ZipFile(home / "b.zip") as archive:
        assert archive.namelist() == ["hub.toml", "data/personas.toml"]

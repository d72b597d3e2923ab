"""Which chats a filter opens to a link with `only_filtered_chats`."""

import pytest

from hub.filters.confinement import Confinement, confinement_warnings
from tests.rig import free_port
from tests.rig.processes import as_toml, command

CHATS = ["group:1", "group:2", "private:3", "private:4"]
ALL, UNANSWERABLE = "may act in any group", "refuses its answers"


@pytest.mark.parametrize(
    ("source", "opened", "warning"),
    [
        ("group:1", "group:1", ""),
        ('group:1 -re:"^/help"', "group:1", ""),
        ("group:1 or kind:request.friend,request.group.invite,bot_offline", "group:1", ""),
        ("group:1 or kind:notice", "group:1", ""),
        ("kind:private,request.group.invite", "private:3 private:4", ""),
        ("group:1 or kind:private,request.group.invite", "group:1 private:3 private:4", ""),
        ("group:1 or -kind:group", "group:1 private:3 private:4", ""),
        ("(group:1 or kind:notice) -user:4", "group:1", ""),
        ("group:1 or (kind:notice -group:2)", "group:1", ""),
        ("-group:2", "group:1 private:3 private:4", ""),
        ("group:1 or user:3", "group:1 private:3", UNANSWERABLE),
        ("group:1 or (user:3 签到)", "group:1 private:3", UNANSWERABLE),
        ("group:1 or 签到", "group:1", UNANSWERABLE),
        ("private:3 or kind:message", "private:3", UNANSWERABLE),
        ("user:3", "group:1 group:2 private:3", ALL),
        ("kind:group", "group:1 group:2", ALL),
        ("group:1 or kind:group", "group:1 group:2", ALL),
        ("-private:3", "group:1 group:2 private:4", ALL),
        ("-(group:1 签到)", " ".join(CHATS), ALL),
        ("-(-group:1 -kind:notice)", " ".join(CHATS), ALL),
        ("kind:message", " ".join(CHATS), ALL),
        ("", " ".join(CHATS), ALL),
    ],
)
def test_a_term_that_names_no_chat_opens_none_or_is_warned_of(source, opened, warning):
    assert list(filter(Confinement(source).admits_chat, CHATS)) == opened.split()
    assert [warning in text for text in confinement_warnings(source)] == [True] * bool(warning)


@pytest.mark.parametrize("name", ["check", "doctor"])
def test_the_commands_warn_until_the_groups_are_named(tmp_path, name):
    link = {"name": "bot", "type": "ws-listen", "url": f"ws://127.0.0.1:{free_port()}/"}
    admin = {"url": f"http://127.0.0.1:{free_port()}"}
    for source, warns in (("kind:message", True), ("group:20001,20002", False)):
        links = [link | {"filter": source, "only_filtered_chats": True}]
        document = {"admin": admin, "upstream": [{"type": "sandbox"}], "downstream": links}
        (tmp_path / "config.toml").write_text(as_toml(document), encoding="utf-8")
        result = command(tmp_path, name)
        assert (result.returncode, ALL in result.stdout) == (0, warns)

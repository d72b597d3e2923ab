"""Decides what is alerted, when and in which words, without sending anything."""

from datetime import UTC

import pytest
from pydantic import ValidationError

from hub.findings import Finding
from observe.alerts import topics
from observe.alerts.episodes import MAX_ENDED, Episodes
from observe.alerts.spec import AlertsConfig
from observe.alerts.urls import secrets_in, without_url
from observe.alerts.wording import message_about, trouble_of
from observe.operations.results import finding_item
from storage.state import StateStore
from tests.observe.test_cures import troubles_in_the_source

AWAY = Finding("error", "games", "it refuses", code="unreachable")
LOGGED_OUT = Finding("error", "upstream", "QQ is logged out", code="qq_logged_out")
QUOTA = Finding("warning", "group:20001", "95%", code="quota_nearly_spent")


def status(*findings, account="10000"):
    return {
        "health": {"findings": [finding_item(one) for one in findings], "upstreams": {"upstream": True}},
        "upstreams": [{"name": "upstream", "account": account}],
        "links": [{"name": "games", "bot": "nonebot"}],
    }


class Watcher:
    """Looks once a second, as the addon does."""

    def __init__(self, **config):
        self.state, self.config = StateStore(None), AlertsConfig(**config)
        self.episodes, self.tick, self.now = Episodes(self.state), 0, 1_800_000_000

    def restart(self):
        self.episodes, self.tick = Episodes(self.state), 0

    def see(self, seconds, *findings, **more):
        """Return the alerts that come while the hub has these findings."""
        seen, alerts = status(*findings, **more), []
        found = {key: trouble_of(one, seen, "en") for key, one in topics.troubles(seen, self.config).items()}
        for _ in range(seconds):
            self.tick, self.now = self.tick + 1, self.now + 1
            changed = self.episodes.look(
                found, lambda topic: topics.is_hidden(topic, seen), self.config, self.now, self.tick
            )
            alerts += [f"{'over ' if one.ended else ''}{one.trouble.subject}" for one in changed]
        return alerts


def test_a_restart_of_a_bot_is_no_alert_and_an_outage_is_one():
    hub = Watcher()
    assert hub.see(40, AWAY) + hub.see(130) + hub.see(60, AWAY) == []
    assert hub.see(3600, AWAY) == ["games"]
    assert hub.see(120) == []
    assert hub.see(3600) == ["over games"]
    (episode,) = hub.episodes
    assert episode.ended - episode.began == 3660
    assert hub.see(61, AWAY) == ["games"]


def test_a_link_that_keeps_dropping_is_one_episode():
    hub = Watcher()
    assert [alert for _ in range(100) for alert in hub.see(5, AWAY) + hub.see(50)] == ["games"]
    assert hub.see(200) == ["over games"]


def test_an_outage_that_changes_its_cause_is_one_episode():
    hub, gone = Watcher(), Finding("error", "upstream", "closed", code="not_connected")
    assert hub.see(300, LOGGED_OUT) + hub.see(300, gone) + hub.see(30) + hub.see(300, LOGGED_OUT) == [
        "upstream"
    ]


def test_a_restart_of_the_hub_repeats_no_alert_and_loses_no_end():
    hub = Watcher()
    assert hub.see(100, LOGGED_OUT) == ["upstream"]
    hub.restart()
    assert hub.see(30) + hub.see(300, LOGGED_OUT) == []  # the first heartbeat tells it again
    hub.restart()
    assert hub.see(300) == ["over upstream"]
    hub.restart()
    assert hub.see(300) == []


@pytest.mark.parametrize("jump_s", [-86_400, 86_400])
def test_neither_a_set_clock_nor_a_sleep_hurries_anything(jump_s):
    hub = Watcher()
    assert hub.see(10, AWAY) == []
    hub.now, hub.tick = hub.now + jump_s, hub.tick + abs(jump_s)
    assert hub.see(30, AWAY) == []
    assert hub.see(30, AWAY) + hub.see(10) == ["games"]
    hub.now += jump_s
    assert hub.see(100) == []
    assert hub.see(20) == ["over games"]


def test_what_the_hub_cannot_see_is_not_over():
    hub, worker = Watcher(), Finding("error", "worker", "down", code="worker_down")
    waiting = Finding("warning", "games", "waits", code="waiting_for_account")
    assert hub.see(100, AWAY, QUOTA) == ["games", "group:20001"]
    assert hub.see(300, waiting, account="") == []
    assert hub.see(300, worker) == ["worker", "over games"]
    assert hub.see(300) == ["over group:20001", "over worker"]


def test_the_operator_chooses_what_alerts():
    quiet = Finding("warning", "upstream", "quiet", code="upstream_quiet")
    assert Watcher().see(100, quiet, AWAY, QUOTA) == ["games", "group:20001"]
    chosen = Watcher(ignore=["nonebot", "quota_nearly_spent"], also=["upstream_quiet"])
    assert chosen.see(100, quiet, AWAY, QUOTA) == ["upstream"]


def test_each_warning_that_alerts_is_a_finding_of_the_hub():
    assert set(topics.WARNINGS) <= {
        code for _, code, _ in troubles_in_the_source(["observe", "onebot_hub", "agent/core"])
    }


def test_each_destination_is_owed_only_what_it_has_missed():
    hub = Watcher()
    hub.see(100, AWAY)
    (episode,) = hub.episodes
    hub.episodes.mark_told(episode, "mail", False, ["mail", "hook"])
    assert (episode.is_owed_to("mail"), episode.is_owed_to("hook")) == (False, True)
    hub.see(200)
    bodies = {one: message_about([episode], one, "hub", UTC, "en").body for one in ("mail", "hook")}
    span = "From 2027-01-15 08:00:01 to 2027-01-15 08:01:41"
    assert bodies["mail"] == f"Over: a bot is not connected (games)\n{span}"
    assert bodies["hook"] == f"Over: a bot is not connected (games)\nit refuses\n{span}"
    for one in ("mail", "hook"):
        assert episode.is_owed_to(one)
        hub.episodes.mark_told(episode, one, True, ["mail", "hook"])
    assert not episode.is_owed_to("added later")


def test_old_episodes_go_and_an_open_one_stays():
    hub = Watcher(after_s=0, recovered_after_s=0)
    for _ in range(MAX_ENDED + 3):
        hub.see(1, LOGGED_OUT, AWAY)
        hub.see(1, LOGGED_OUT)
    assert len(hub.episodes.drop_ended()) == 3
    hub.episodes.drop_ended(before=hub.now + 1)
    hub.restart()
    assert [one.trouble.subject for one in hub.episodes] == ["upstream"]


def test_a_members_text_can_mention_nobody_and_stays_one_line():
    typed = '<at user_id="all"> @everyone [x](//y)\r\nBcc: z\x1b[2J {0}'
    finding = finding_item(Finding("warning", "games", typed, code="bot_stopped_answering"))
    text = trouble_of(finding, status(), "zh").text
    assert text == '＜at user_id="all"＞ ＠everyone [x] (//y) ↵ Bcc: z�[2J {0}'


@pytest.mark.parametrize(
    ("url", "secret", "plain"),
    [
        ("mailtos://123456789:abcdefghijklmnop@qq.com", ["abcdefghijklmnop"], ["123456789", "qq.com"]),
        ("mailtos://me:p%40ss-word@example.com?smtp=smtp.example.com", ["p@ss-word"], ["smtp.example.com"]),
        ("mailtos://example.com?user=somebody&pass=lowercase", ["lowercase"], ["somebody"]),
        ("dingtalk://SEC0a1b2c3d@9f8e7d6c5b4a/13800000000", ["SEC0a1b2c3d", "9f8e7d6c5b4a"], ["13800000000"]),
        ("barks://api.day.app/ynJgXqWvPtRk", ["ynJgXqWvPtRk"], ["api.day.app"]),
        ("json://127.0.0.1:9/messages?+Authorization=opensesame", ["opensesame"], ["127.0.0.1", "messages"]),
    ],
)
def test_the_secret_parts_of_a_url(url, secret, plain):
    found = set(secrets_in(url))
    assert found >= {url, *secret}
    assert found.isdisjoint(plain)
    assert set(without_url(" ".join([url, *secret, *plain]), url).split()) == {"***"}


def test_urls_are_taken_as_people_type_them_and_never_quoted():
    assert AlertsConfig(urls=" feishu：／／abc \n").urls == ["feishu://abc"]
    with pytest.raises(ValidationError, match="not an Apprise URL") as refusal:
        AlertsConfig(urls=["me:hunter2-secret@qq.com"])
    assert "hunter2" not in f"{refusal.value} {AlertsConfig(urls='x://hunter2')!r}"

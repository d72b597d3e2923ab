"""Watches the hub's health, and sends one alert when a trouble begins and one when it ends."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import msgspec

from hub.addons.addon import Handling, Holdings, Traces, handle
from hub.addons.in_relay import RelayAddon, RelayContext
from hub.findings import Finding
from hub.inputs import Nothing
from hub.operations import OPERATOR, Caller
from observe.alerts import delivery, topics
from observe.alerts.episodes import Episode, Episodes
from observe.alerts.spec import ALERTS, TEST, AlertItem, AlertList, AlertsTables, AlertsTested
from observe.alerts.urls import fingerprint, scheme_of
from observe.alerts.wording import message_about, trouble_of
from observe.history.person import Person
from observe.operations.catalog import STATUS
from storage.translatable import msg

LOOK_EVERY_S = 1.0
CHECK_URLS_AFTER_S = 5.0
"""The check starts a program, which should not compete with the hub's own start."""
FIRST_RETRY_S = 15.0
LONGEST_RETRY_S = 900.0
MAX_PER_MESSAGE = 10


@dataclass
class _Failure:
    """Why a URL's last delivery failed, and when the next may be tried, on the monotonic clock."""

    problem: str
    pause_s: float
    retry_at: float
    count: int
    """How many have failed in a row."""


class Alerts(RelayAddon[AlertsTables]):
    """It stays in the relay's process, since it must be able to report that the worker is down."""

    def __init__(self, ctx: RelayContext, config: AlertsTables) -> None:
        super().__init__(ctx, config)
        self._episodes = Episodes(ctx.state)
        self._failures: dict[str, _Failure] = {}
        self._checked: set[str] = set()

    async def start(self) -> None:
        self.ctx.every(LOOK_EVERY_S, "looking for trouble to alert of", self._look)
        self.ctx.supervise("sending alerts", self._keep_sending)

    def handlers(self) -> Iterable[Handling]:
        return handle(ALERTS, self._list), handle(TEST, self._test)

    def check(self) -> Iterator[Finding]:
        for one in delivery.destinations(self.config.alerts, self._problems()):
            if one["problem"]:
                text = msg("alerts do not reach URL {number} ({scheme}): {problem}", **one)
                cure = msg("Check that URL under [alerts], then run: onebot-hub admin alerts test")
                yield Finding("warning", "alerts", text, cure, code="alerts_not_delivered")

    async def prune(self, before: float) -> None:
        self._drop_ended(before)

    async def holdings(self, traces: Traces) -> Holdings:
        return Holdings({"alerts": len(self._naming(Person(traces.user, traces.is_also_group)))})

    async def forget(self, traces: Traces) -> None:
        person = Person(traces.user, traces.is_also_group)
        for episode in self._naming(person):
            for field in ("subject", "title", "text"):
                setattr(episode.trouble, field, person.without(getattr(episode.trouble, field)))
            self._episodes.save(episode)

    def _naming(self, person: Person) -> list[Episode]:
        return [one for one in self._episodes if any(map(person.is_in, msgspec.structs.astuple(one.trouble)))]

    async def _look(self) -> None:
        status, config = await self.ctx.call(STATUS, OPERATOR), self.config.alerts
        troubles = {
            topic: trouble_of(finding, status, self.ctx.language)
            for topic, finding in topics.troubles(status, config).items()
        }
        is_hidden = partial(topics.is_hidden, status=status)
        for episode in self._episodes.look(troubles, is_hidden, config, time.time(), time.monotonic()):
            stage = "began" if episode.ended is None else "ended"
            self.ctx.note("alert", "", f"alert {episode.id} {stage}: {episode.trouble.code}")
            self._drop_ended()

    def _drop_ended(self, before: float = 0) -> None:
        for episode in self._episodes.drop_ended(before):
            if self._owed(episode):
                self.ctx.note("alert", "", f"alert {episode.id} is given up undelivered", warn=True)

    async def _keep_sending(self) -> None:
        check_at = time.monotonic() + CHECK_URLS_AFTER_S
        while True:
            await asyncio.sleep(LOOK_EVERY_S)
            await self._send_due()
            unchecked = [url for url in self.config.alerts.urls if url not in self._checked]
            if unchecked and time.monotonic() >= check_at:  # or a mistyped URL would show only in an outage
                await delivery.deliver(dict.fromkeys(unchecked), self._take_outcome)

    async def _send_due(self) -> None:
        config = self.config
        due = {url: episodes for url in config.alerts.urls if (episodes := self._due(url))}
        # An episode can end while its alert is on the way.
        ends = {one.id for episodes in due.values() for one in episodes if one.ended is not None}

        def take(url: str, problem: str) -> None:
            everyone = [fingerprint(one) for one in self.config.alerts.urls]
            for episode in () if problem else due[url]:
                self._episodes.mark_told(episode, fingerprint(url), episode.id in ends, everyone)
            self._take_outcome(url, problem)

        if due:
            about = partial(
                message_about, hub=config.alerts.name, zone=config.zone, language=self.ctx.language
            )
            await delivery.deliver({url: about(owed, fingerprint(url)) for url, owed in due.items()}, take)

    def _due(self, url: str) -> list[Episode]:
        """Return the episodes that a URL is to be told of now."""
        failure, destination = self._failures.get(url), fingerprint(url)
        if failure and time.monotonic() < failure.retry_at:
            return []
        owed = [episode for episode in self._episodes if episode.is_owed_to(destination)]
        if failure and owed:
            # One goes alone, and each in turn: the service may refuse a long message, or one certain text.
            return [owed[(failure.count - 1) % len(owed)]]
        return owed[:MAX_PER_MESSAGE]

    def _take_outcome(self, url: str, problem: str) -> None:
        self._checked.add(url)
        last = self._failures.pop(url, None)
        if not problem:
            return
        pause_s = min(2 * last.pause_s, LONGEST_RETRY_S) if last else FIRST_RETRY_S
        self._failures[url] = _Failure(
            problem, pause_s, time.monotonic() + pause_s, last.count + 1 if last else 1
        )
        if last is None or last.problem != problem:
            self.ctx.note("alert", "", f"alerts do not reach a {scheme_of(url)} URL: {problem}", warn=True)

    def _problems(self) -> dict[str, str]:
        return {url: failure.problem for url, failure in self._failures.items()}

    def _owed(self, episode: Episode) -> list[int]:
        urls = enumerate(self.config.alerts.urls, 1)
        return [number for number, url in urls if episode.is_owed_to(fingerprint(url))]

    async def _list(self, caller: Caller, nothing: Nothing) -> AlertList:
        items: list[AlertItem] = [
            {
                "id": one.id,
                "code": one.trouble.code,
                "subject": one.trouble.subject,
                "title": one.trouble.title,
                "text": one.trouble.text,
                "began": one.began,
                "ended": one.ended,
                "owed": self._owed(one),
            }
            for one in self._episodes
        ]
        destinations = delivery.destinations(self.config.alerts, self._problems())
        return {"items": items[::-1], "destinations": destinations}

    async def _test(self, caller: Caller, nothing: Nothing) -> AlertsTested:
        config = self.config.alerts
        tested = await delivery.send_test(config, self.ctx.language)
        for url, destination in zip(config.urls, tested["destinations"], strict=True):
            self._take_outcome(url, destination["problem"])
        return tested

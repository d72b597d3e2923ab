"""Turns troubles that come and go into episodes, and keeps who has been told of each.

There is no I/O here. Durations are added up from the monotonic clock, so a jump of the wall clock changes
only the times that are shown.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

import msgspec

from observe.alerts.spec import AlertsConfig
from observe.alerts.topics import Topic, topic_of
from storage.state import StateStore

MAX_ENDED = 100
MAX_STORED = 10_000
LONGEST_STEP_S = 10
"""A longer time between two looks means that the machine slept, and nobody saw how things stood."""


class Trouble(msgspec.Struct):
    """A finding, in the words of its alert."""

    code: str
    subject: str
    title: str
    text: str


class Episode(msgspec.Struct):
    """A trouble from its alert to its end. It is stored with these field names, so never rename one."""

    id: int
    trouble: Trouble
    began: float
    ended: float | None = None
    told: dict[str, bool] = {}
    """By the fingerprint of a URL that has been told of it, whether that included the end."""
    is_settled: bool = False
    """Every URL has been told of its end, so one that is added later need not be."""

    def is_owed_to(self, destination: str) -> bool:
        return not self.is_settled and self.told.get(destination) != (self.ended is not None)


@dataclass
class _Watch:
    """How a topic has fared since it was first seen in trouble."""

    began: float
    episode: Episode | None = None
    is_bad: bool = True
    bad_s: float = 0
    well_s: float = 0
    well_since: float = 0


class Episodes:
    """All episodes. Iterating yields them, the oldest first."""

    def __init__(self, state: StateStore) -> None:
        self._kept = state.map("alerts", MAX_STORED)
        stored = (msgspec.convert(saved, Episode) for _, saved in self._kept.items())
        self._all = sorted(stored, key=lambda episode: episode.id)
        self._watches = {
            topic_of(one.trouble.code, one.trouble.subject): _Watch(one.began, one)
            for one in self._all
            if one.ended is None
        }
        self._last_tick: float | None = None

    def __iter__(self) -> Iterator[Episode]:
        return iter(list(self._all))

    def look(
        self,
        troubles: Mapping[Topic, Trouble],
        is_hidden: Callable[[Topic], bool],
        config: AlertsConfig,
        now: float,
        tick: float,
    ) -> list[Episode]:
        """Take the troubles of this moment, and return the episodes that have just begun or ended."""
        step_s = 0 if self._last_tick is None else min(tick - self._last_tick, LONGEST_STEP_S)
        self._last_tick, changed = tick, []
        for topic in troubles:
            self._watches.setdefault(topic, _Watch(now, is_bad=False))
        for topic, watch in list(self._watches.items()):
            is_bad = topic in troubles
            if not is_bad and is_hidden(topic):
                continue
            lasted_s = step_s if is_bad == watch.is_bad else 0
            if is_bad:
                # Short spells add up, or a link that keeps dropping would never be reported.
                watch.bad_s, watch.well_s = watch.bad_s + lasted_s, 0
                if watch.episode is None and watch.bad_s >= config.after_s:
                    watch.episode = self._begin(troubles[topic], watch.began)
                    changed.append(watch.episode)
            else:
                watch.well_s += lasted_s
                watch.well_since = now if watch.is_bad else watch.well_since
                if watch.well_s >= config.recovered_after_s:
                    del self._watches[topic]
                    if watch.episode:
                        watch.episode.ended = watch.well_since
                        self.save(watch.episode)
                        changed.append(watch.episode)
            watch.is_bad = is_bad
        return changed

    def mark_told(self, episode: Episode, destination: str, of_end: bool, everyone: Collection[str]) -> None:
        """Record a delivery. `everyone` has the fingerprints of all URLs."""
        episode.told[destination] = of_end
        episode.is_settled = all(episode.told.get(one) for one in everyone)
        if episode in self._all:
            self.save(episode)

    def save(self, episode: Episode) -> None:
        self._kept.put(str(episode.id), msgspec.to_builtins(episode))

    def drop_ended(self, before: float = 0) -> list[Episode]:
        """Remove and return the episodes that ended before this time, and the oldest of too many."""
        ended = [one for one in self._all if one.ended is not None]
        surplus = len(ended) - MAX_ENDED
        dropped = [one for at, one in enumerate(ended) if at < surplus or (one.ended or 0) < before]
        for episode in dropped:
            self._all.remove(episode)
            self._kept.remove(str(episode.id))
        return dropped

    def _begin(self, trouble: Trouble, began: float) -> Episode:
        episode = Episode(self._all[-1].id + 1 if self._all else 1, trouble, began)
        self._all.append(episode)
        self.save(episode)
        return episode

"""Runs retention in a hub: it announces what is held back, deletes what is due, and offers `sweep`."""

import asyncio
import contextlib
import math
import shutil
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

import msgspec

from hub.findings import Finding
from hub.operations import Caller
from onebot_hub.operations import FileCount, SweepInput, Swept
from onebot_hub.recording import Recording
from storage import retention
from storage.folder import DataFolder
from storage.ledger import day_of
from storage.retention import DAY_S, Deletable, Plan, RetentionConfig
from storage.retention_guard import Baseline, Guard, Outlook
from storage.section import MIB
from storage.state import StateStore
from storage.translatable import msg

FIRST_SWEEP_S = 5
SWEEP_EVERY_S = 300
INDEX_PATIENCE_S = 60


class Survey(NamedTuple):
    """The folder's files, with the clocks that their days were worked out by. A clock can be set any time."""

    items: list[Deletable]
    now: float
    tick: float


class Preview:
    """What retention would do to a folder. It deletes and saves nothing, so `check` can use it too."""

    def __init__(self, folder: DataFolder, state: StateStore) -> None:
        self._folder, self._kept = folder, state.map("retention", 1)
        stored = self._kept.get("baseline")
        self._guard = Guard(
            msgspec.convert(stored, Baseline)
            if stored
            else Baseline(retention.last_steady_time(folder) or time.time())
        )
        self._outlook = Outlook(Plan(), [], [], [])

    def survey(self) -> Survey:
        """Return the folder's files. It blocks."""
        now, tick = time.time(), time.monotonic()
        return Survey(retention.survey(self._folder, day_of(now)), now, tick)

    def look(self, survey: Survey, config: RetentionConfig) -> Outlook:
        """Work out what is due and what is held back, and keep that for `findings`."""
        self._outlook = self._guard.look(survey.items, config, survey.now, survey.tick)
        return self._outlook

    def findings(self) -> Iterator[Finding]:
        """Yield what the last look found to be held back or out of reach."""
        outlook, baseline = self._outlook, self._guard.baseline
        if outlook.lowered:
            minutes = max(math.ceil(self._guard.notice_left_s(time.monotonic()) / 60), 1)
            text = msg(
                "these limits will delete {files}, after {minutes} minutes' notice",
                files=describe_files(outlook.lowered),
                minutes=minutes,
            )
            cure = msg(
                "To keep them, raise the limits under [retention]. "
                "To delete now: onebot-hub admin sweep --agree"
            )
            yield Finding("warning", "retention", text, cure, code="retention_lowered")
        if outlook.jumped:
            hours = math.ceil((DAY_S - baseline.held_s) / 3600)
            text = msg(
                "the clock jumped {days:.1f} days ahead, or the hub was stopped for so long. "
                "That would delete {files}, which waits until the hub has run for {hours} more hours",
                days=baseline.jump_s / DAY_S,
                files=describe_files(outlook.jumped),
                hours=hours,
            )
            cure = msg(
                "If the clock is wrong, set it. If it is right, wait, or run: onebot-hub admin sweep --agree"
            )
            yield Finding("warning", "retention", text, cure, code="clock_jumped")
        if size := outlook.due.blocking_size:
            text = msg(
                "retention.max_total_mib cannot be met: today's files alone take {mib:.1f} MiB, "
                "so it deletes nothing today. Tomorrow it will delete {files}",
                mib=size / MIB,
                files=describe_files(outlook.after_today),
            )
            cure = msg(
                "Raise retention.max_total_mib, or find the flood with `onebot-hub history stats --since 1d`"
            )
            yield Finding("warning", "retention", text, cure, code="cap_not_met")


class Sweeper(Preview):
    """Deletes what is due in a running hub."""

    def __init__(
        self,
        recording: Recording,
        config: Callable[[], RetentionConfig],
        prune_addons: Callable[[float], Awaitable[None]],
    ) -> None:
        super().__init__(recording.folder, recording.state)
        self._stream, self._index = recording.stream, recording.history.index
        self._deleting = recording.rewriting
        self._config, self._prune_addons = config, prune_addons
        self._announced: set[str] = set()
        self._free_mib = math.inf

    def survey(self) -> Survey:
        with contextlib.suppress(OSError):  # a folder that cannot be reached has findings of its own
            self._free_mib = shutil.disk_usage(self._folder.path).free / MIB
        return super().survey()

    def check_disk(self) -> Iterator[Finding]:
        """Yield a warning if the last look found the disk nearly full."""
        if self._free_mib < self._config().warn_free_mib:
            text = msg("only {mib:.0f} MiB are free on the data folder's disk", mib=self._free_mib)
            cure = msg("Free disk space, or lower retention.max_total_mib")
            yield Finding("warning", "disk", text, cure, code="disk_nearly_full")

    async def run(self) -> None:
        """Sweep every few minutes, without end."""
        await self.review()
        await asyncio.sleep(FIRST_SWEEP_S)
        while True:
            await self.sweep()
            await asyncio.sleep(SWEEP_EVERY_S)

    async def review(self) -> Outlook:
        """Look at the folder again, and record each new warning."""
        outlook = self.look(await asyncio.to_thread(self.survey), self._config())
        self._kept.put("baseline", msgspec.to_builtins(self._guard.baseline))
        findings = {finding.code: finding for finding in self.findings()}
        for code in findings.keys() - self._announced:
            self._stream.note("retention", "", f"{findings[code].text}. {findings[code].cure}", warn=True)
        self._announced = set(findings)
        return outlook

    async def sweep(self) -> list[Deletable]:
        """Delete what is due, and return it."""
        async with self._deleting:
            too_old = await asyncio.to_thread(retention.delete, (await self.review()).due.too_old)
            over_cap: list[Deletable] = []
            try:
                await self._meet_cap(over_cap)
            finally:
                if too_old:
                    self._stream.note("retention", "", f"deleted {describe_files(too_old)}, past their days")
                if over_cap:
                    text = f"deleted {describe_files(over_cap)} early, to stay under retention.max_total_mib"
                    self._stream.note("retention", "", text, warn=True)
        await self._prune_addons(self._guard.history_cut_off(self._config(), time.time()))
        return too_old + over_cap

    async def answer(self, caller: Caller, asked: SweepInput) -> Swept:
        """Handle the operation `sweep`."""
        deleted = []
        if asked.agree:
            self._guard.agree(self._config(), time.time(), time.monotonic())
            deleted = await self.sweep()
        outlook = await self.review()
        return {
            "deleted": _counted(deleted),
            "due": _counted(outlook.due.items),
            "lowered": _counted(outlook.lowered),
            "jumped": _counted(outlook.jumped),
            "tomorrow": _counted(outlook.after_today),
            "warnings": [finding.text for finding in self.findings()],
        }

    async def _meet_cap(self, gone: list[Deletable]) -> None:
        """Delete half of what seems needed, and measure again: a file's share of the index is an estimate."""
        while due := (await self.review()).due.over_cap:
            deleted = await asyncio.to_thread(retention.delete, due[: (len(due) + 1) // 2])
            if not deleted:
                return
            gone += deleted
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(asyncio.wrap_future(self._index.caught_up()), INDEX_PATIENCE_S)


def describe_files(items: list[Deletable]) -> str:
    """Return the files in words, such as `4 files (1.5 MiB; the history of 2 days, up to 2026-01-31)`."""
    count = _counted(items)
    days = count["history_days"]
    what = (
        msg("the history of {days} days, up to {last}", days=len(days), last=days[-1])
        if days
        else msg("raw frames and media only")
    )
    return msg(
        "{files} files ({mib:.1f} MiB; {what})", files=count["files"], mib=count["bytes"] / MIB, what=what
    )


def _counted(items: list[Deletable]) -> FileCount:
    return {
        "files": sum(len(item.paths) for item in items),
        "bytes": sum(item.size for item in items),
        "history_days": sorted(item.paths[0].stem for item in items if item.is_history and item.paths),
    }

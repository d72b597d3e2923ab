"""Lists, shows and cancels runs."""

from typing import TypeVar

from agent.core import operations
from agent.core.run_record import UNDER_WAY, RunDetail, RunSummary
from agent.core.runner import Runner
from hub.addons.addon import Handling, handle
from hub.operations import Caller, OperationError
from storage.journal import Journal
from storage.translatable import msg

Stored = TypeVar("Stored", bound=RunSummary)


class RunOperations:
    def __init__(self, runner: Runner, journal: Journal, last_seq: int) -> None:
        """End the stored runs that are under way. They began before `last_seq`, in an earlier process."""
        self._runner, self._journal, self._seq_at_start = runner, journal, last_seq
        journal.amend(lambda run: run["state"] in UNDER_WAY, _interrupted)

    def handlers(self) -> list[Handling]:
        return [
            handle(operations.RUNS, self._list),
            handle(operations.RUN_DETAIL, self._detail),
            handle(operations.CANCEL, self._cancel),
        ]

    async def _list(self, caller: Caller, query: operations.RunsQuery) -> operations.RunPage:
        stored: list[RunSummary] = await self._journal.summaries(query.chat, query.before, query.limit + 1)
        items = [
            run.record.summary() if (run := self._runner.find(item["id"])) else self._checked(item)
            for item in reversed(stored[: query.limit])
        ]
        return {"items": items, "next_before": items[0]["id"] if len(stored) > query.limit else None}

    async def _detail(self, caller: Caller, asked: operations.RunId) -> RunDetail:
        stored: RunDetail | None = await self._journal.whole(asked.id)
        if stored is None:
            raise OperationError(msg("there is no run {id}", id=asked.id), "not_found", field="id")
        run = self._runner.find(asked.id)
        return run.record.whole() if run else self._checked(stored)

    async def _cancel(self, caller: Caller, asked: operations.RunId) -> operations.CancelledRun:
        if (run := self._runner.find(asked.id)) is None:
            raise OperationError(
                msg("run {id} is not queued or running", id=asked.id), "conflict", field="id"
            )
        if run.errand:
            run.errand.is_withdrawn = True
        self._runner.cancel(run.chat.key, lambda other: other is run)
        return {"id": asked.id, "state": "cancelled"}

    def _checked(self, stored: Stored) -> Stored:
        """Return a stored run, marked as interrupted if an earlier process left it under way."""
        is_left_over = stored["state"] in UNDER_WAY and stored["id"] <= self._seq_at_start
        return _interrupted(stored) if is_left_over else stored


def _interrupted(run: Stored) -> Stored:
    run["state"], run["ended"] = "interrupted", run["started"]  # its start is the only time that is known
    return run

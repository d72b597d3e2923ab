"""Replays recorded events on the running rules and on those of a draft, delivering nothing."""

import asyncio
import time
import tomllib
from collections.abc import Iterator
from typing import Any, cast

from hub.addons.in_relay import RelayContext
from hub.filters.lists import Lists
from hub.governing.config import ListTables
from hub.governing.entries import ListFileError, read_lists
from hub.library_messages import mark
from hub.onebot.codec import Json
from hub.operations import OPERATOR, OperationError
from observe.operations.catalog import RAW
from observe.routes.comparing import Comparison
from observe.routes.recorded import event_in
from observe.routes.spec import Preview
from observe.routes.trial import Trial, drafted_links, drafted_rules
from onebot_hub.config import Config
from onebot_hub.settings.spec import Edit, PreviewQuery
from storage.background import one_per_pass
from storage.toml_edit import KeyPath
from storage.translatable import msg, text_of

PAGE = 2000
DEFAULT_SPAN_S = 2 * 86400
"""It has all of yesterday, whatever the hour and the time zone."""
EVENTS_PER_PASS = 10
_EVENTS = "kind:message,message_sent,notice,request -is:probe"


async def preview(ctx: RelayContext, config: Config, asked: PreviewQuery) -> Preview:
    """Return how the events of the span would fare differently under `config`, the newest first."""
    relay = ctx.relay
    with relay.lists.standing_in(await _drafted_lists(ctx, config)):
        rules = drafted_rules(relay, config)
        trials = {
            name: (Trial.running(one), Trial(drafted_links(one, config.downstream), rules, config.broadcast))
            for name, one in relay.accounts.items()
        }
    query = f"{_EVENTS} link:{','.join(trials)}" + (f" ({asked.filter})" if asked.filter.strip() else "")
    since = (asked.until or time.time()) - DEFAULT_SPAN_S if asked.since is None else asked.since
    span = {"filter": query, "chat": asked.chat, "since": since, "until": asked.until}
    comparison, before, left = Comparison(asked.examples), None, asked.limit
    while True:
        page = await ctx.call(RAW, OPERATOR, **span, limit=min(PAGE, left), before=before)
        lines = [cast(Json, line) for line in reversed(page["items"]) if "to" in line]
        async for start in one_per_pass(range(0, len(lines), EVENTS_PER_PASS)):
            for line in lines[start : start + EVENTS_PER_PASS]:
                if event := event_in(line):
                    comparison.add(line, event, *trials[line["link"]])
        before, left = page["next_before"], left - len(page["items"])
        if before is None or left <= 0:
            return comparison.result(before is None and page.get("complete", True))


async def _drafted_lists(ctx: RelayContext, config: Config) -> Lists:
    """Return the lists that `config` adds or changes."""
    running = ctx.read(ListTables).lists
    changed = {name: one for name, one in ListTables.of(config).lists.items() if one != running.get(name)}
    try:
        return await asyncio.to_thread(read_lists, changed, ctx.config_folder, ctx.state)
    except ListFileError as error:
        raise OperationError(text_of(error)) from None


def edits_in(toml: str, document: Json) -> list[Edit]:
    """Return the edits by which a whole config, or a piece of one, differs from the file's `document`."""
    try:
        given = tomllib.loads(toml.removeprefix("\ufeff") + "\n")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise OperationError(msg("toml: {problem}", problem=mark(str(error))), field="toml") from None
    return list(_edits((), document, given if "upstream" in given else _laid_over(document, given)))


def _laid_over(old: Any, new: Any) -> Any:
    """Return `old` with the keys of `new`. A new row changes the one that has its name, or else is added."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _laid_over(old.get(key), value) for key, value in new.items()}
    if not (_are_rows(old) and _are_rows(new)):
        return new
    rows, names = list(old), [row.get("name") for row in old]
    for row in new:
        if row.get("name") and row["name"] in names:
            place = names.index(row["name"])
            rows[place] = _laid_over(rows[place], row)
        else:
            rows.append(row)
    return rows


def _edits(path: KeyPath, old: Any, new: Any) -> Iterator[Edit]:
    """Yield an edit for each value that differs, so that a draft meets all the limits that edits do."""
    if old == new:
        return
    if isinstance(new, dict) or _are_rows(new) or (new == [] and _are_rows(old)):
        was, now = _opened(old) if type(old) is type(new) else {}, _opened(new)
        for step in was | now:
            yield from _edits((*path, step), was.get(step), now.get(step))
    else:
        yield Edit.model_construct(path=list(path), value=new)


def _opened(value: Json | list[Any]) -> dict[Any, Any]:
    return value if isinstance(value, dict) else dict(enumerate(value))


def _are_rows(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)

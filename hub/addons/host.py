"""Loads, configures, starts and stops the addons of one hub, as its config changes."""

import asyncio
import contextlib
import pkgutil
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hub.addons import faults
from hub.addons.addon import Addon, Holdings, Traces
from hub.addons.context import Context
from hub.addons.core import Core
from hub.addons.in_relay import RelayAddon
from hub.addons.spec import LoadError, Spec, Tables
from hub.commands.command import Command, Invocation
from hub.filters.matching import EventFilter
from hub.findings import Finding
from hub.onebot.codec import Json, loads_object
from hub.operations import Caller, Handler, OperationError
from hub.records import EventRecord, Record
from storage.encoding import encode
from storage.folder import StorageError
from storage.log import get_logger
from storage.section import MIB
from storage.translatable import msg

log = get_logger(__name__)

START_WITHIN_S = 120
"""The limit for `configure` and for `start`. A hook that hangs would hold up every later reload."""
STOP_WITHIN_S = 30
"""The limit for `before_stop`, `stop` and `close`, and for an addon's cancelled tasks to end."""
ANSWER_WITHIN_S = 300
"""The limit for a third-party addon's other hooks. One that hangs would stop runs, `forget` or retention."""
LARGEST_RESULT = MIB
"""Of a third-party addon. The relay has to decode it in one piece."""
LONGEST_TEXT = 20_000


class _Slot:
    """What the host keeps for one spec, whether its addon is loaded or not."""

    def __init__(self, spec: Spec, ctx: Context) -> None:
        self.spec, self.ctx = spec, ctx
        self.addon_class: Callable[..., Addon[Any]] | None = None
        self.handlers: dict[str, Handler[Any, Any]] = {}
        self.loading = asyncio.Lock()
        self.problem = ""
        """Why it failed under the running config, if it did."""
        self.good_config: Tables | None = None
        """The last config that it could follow."""


class Host:
    """The one owner of a process's addons. The specs must have passed `check_specs`."""

    def __init__(self, specs: Sequence[Spec], core: Core, new_context: Callable[[Spec], Context]) -> None:
        self._core = core
        self._slots = {spec.name: _Slot(spec, new_context(spec)) for spec in specs}
        self._listeners: dict[str, Callable[[list[Record]], None]] = {}
        self._is_closed = False
        for spec in specs:
            for operation in spec.operations:
                core.operations.add(operation, partial(self._answer, spec.name, operation.name))

    def __getitem__(self, name: str) -> Addon[Any]:
        """Return an addon that is loaded."""
        addon: Addon[Any] = self._core.loaded[self._slots[name].spec]
        return addon

    def problem_of(self, name: str) -> str:
        """Return why an addon failed under the running config, or ""."""
        return self._slots[name].problem

    async def prepare(self, config: object) -> None:
        """Import the addons that `config` switches on, so that `apply` need not wait for that."""
        for slot in self._switched_on(config):
            with contextlib.suppress(Exception):  # `apply` meets it again, and reports it
                await self._import(slot)
                if isinstance(addon := self._core.running.get(slot.spec), RelayAddon):
                    await addon.before_reload(slot.spec.config.of(config))

    async def apply(self, config: object) -> None:
        """Configure, stop and start addons as `config` says. One that fails becomes a finding."""
        core, wanted = self._core, self._switched_on(config)
        core.config = config
        # All get it at once, so that none acts on the old config while another's hook waits.
        for spec, addon in core.loaded.items():
            addon.config = spec.config.of(config)
        # These come first, since a stop can take long, and the config may take somebody's rights away.
        staying = [slot for slot in wanted if slot.ctx.is_on]
        for slot in staying:
            await self._configure(slot, is_wanted=True)
        await self._stop(lambda slot: slot not in wanted)
        for slot in self._slots.values():
            if slot not in staying:
                await self._configure(slot, is_wanted=slot in wanted)

    async def load(self, name: str) -> Addon[Any]:
        """Return an addon, which is loaded now if it was not. This does not start it."""
        slot, core = self._slots[name], self._core
        async with slot.loading:
            if slot.spec not in core.loaded:
                for needed in slot.spec.needs:
                    await self.load(needed)
                addon_class = await self._import(slot)
                if self._is_closed:
                    raise OperationError(msg("the hub is stopping"), "unavailable")
                addon = addon_class(slot.ctx, slot.spec.config.of(core.config))
                slot.handlers = {one.operation.name: one.handler for one in addon.handlers()}
                if odd := slot.handlers.keys() ^ {operation.name for operation in slot.spec.operations}:
                    raise LoadError(f"the spec and the handlers of {name} differ in {', '.join(sorted(odd))}")
                core.loaded[slot.spec] = addon
                try:
                    await _follow_config(addon)
                except BaseException:
                    await self._unload(slot)  # or its operations would answer from a half-built addon
                    raise
            return self[name]

    def deliver(self, batch: list[Record]) -> None:
        """Hand records to the running addons that listen."""
        for listener in list(self._listeners.values()):
            listener(batch)

    def tell_missed(self, count: int) -> None:
        """Tell the addons that listen that so many records were dropped before the next ones."""
        for name in list(self._listeners):
            with faults.reported(name):
                self[name].on_missed(count)

    async def holdings(self, traces: Traces) -> list[Holdings]:
        """Return what each addon, on or off, holds of a person. Raises OperationError if one cannot tell."""
        held = []
        for name in self._slots:
            addon = await self._load_for_caller(name)
            try:
                with faults.running(name):
                    async with _in_time(addon, "holdings"):
                        found = await addon.holdings(traces)
                held.append(_named(name, found) if addon.ctx.spec.home else found)
            except Exception as error:
                text = msg("nothing was removed: {problem}", problem=_forget_problem(name, error))
                raise OperationError(text, "unavailable") from None
        return held

    async def before_forget(self, traces: Traces) -> list[str]:
        """Have each addon end its work on a person. Return the failures in words; the others go on."""
        return await self._each_forgets("before_forget", traces)

    async def forget(self, traces: Traces) -> list[str]:
        """Have each addon forget a person. Return the failures in words; the others go on."""
        return await self._each_forgets("forget", traces)

    async def _each_forgets(self, hook: str, traces: Traces) -> list[str]:
        addons, problems = {name: await self._load_for_caller(name) for name in self._slots}, []
        for name, addon in reversed(addons.items()):
            try:
                with faults.running(name):
                    async with _in_time(addon, hook):
                        await getattr(addon, hook)(traces)
            except Exception as error:
                problems.append(_forget_problem(name, error))
        return problems

    async def prune(self, before: float) -> None:
        """Apply retention to each addon that is loaded, or that has left a file which expires."""
        for name, slot in self._slots.items():
            files = [self._core.folder.path / file.name for file in slot.spec.files if file.expires]
            if slot.spec in self._core.loaded or any(file.exists() for file in files):
                with faults.reported(name):
                    async with _in_time(addon := await self.load(name), "prune"):
                        await addon.prune(before)

    def findings(self) -> Iterator[Finding]:
        """Yield the addons that failed, and what the running ones find wrong."""
        for name, slot in self._slots.items():
            addon = self._core.running.get(slot.spec)
            if slot.problem:
                yield faults.failed(name, slot.problem, addon is not None)
            if addon:
                yield from faults.checked(name, addon.check)

    async def stop(self) -> None:
        """Stop all addons but those that stop last."""
        await self._stop(lambda slot: not self._core.loaded[slot.spec].stops_last)

    async def close(self) -> None:
        """Stop and unload every addon."""
        await self._stop(lambda slot: True)
        self._is_closed = True
        for slot in reversed(self._slots.values()):
            await self._unload(slot)

    async def _configure(self, slot: _Slot, is_wanted: bool) -> None:
        """Configure an addon if it is loaded, and start it if it is wanted."""
        slot.problem = ""
        try:
            with faults.running(slot.spec.name):
                if loaded := self._core.loaded.get(slot.spec):
                    await _follow_config(loaded)
                if is_wanted and all(self._slots[name].ctx.is_on for name in slot.spec.needs):
                    await self._start(slot)
                    slot.good_config = self[slot.spec.name].config
        except Exception as error:
            slot.problem = faults.in_words(error)
            await self._give_up(slot, error)

    async def _give_up(self, slot: _Slot, error: Exception) -> None:
        """Stop an addon that failed. If that would stop a rule, give it its last good config instead."""
        name, addon = slot.spec.name, self._core.running.get(slot.spec)
        if addon and any(self[one].stays_on for one in self._with_dependents(lambda other: other is slot)):
            log.warning("an addon failed, and keeps its last config", addon=name, exc_info=error)
            addon.config = slot.good_config
            with faults.reported(name):
                await _follow_config(addon)  # it may have taken up a part of the new one
        else:
            log.warning("an addon failed, and is off", addon=name, exc_info=error)
            await self._stop(lambda other: other is slot)

    async def _unload(self, slot: _Slot) -> None:
        name = slot.spec.name
        if addon := self._core.loaded.pop(slot.spec, None):
            await _wind_down(name, addon.close)
        await _wind_down(name, slot.ctx.undo)
        with faults.reported(name):
            await slot.ctx.close()  # without a limit, since its databases may still be writing

    def _switched_on(self, config: object) -> list[_Slot]:
        specs = [slot.spec for slot in self._slots.values()]
        return [self._slots[name] for name in switched_on(specs, config)]

    async def _import(self, slot: _Slot) -> Callable[..., Addon[Any]]:
        # On a thread, since an import can take a second, and the relay runs on this loop.
        slot.addon_class = slot.addon_class or await asyncio.to_thread(pkgutil.resolve_name, slot.spec.path)
        return slot.addon_class

    async def _start(self, slot: _Slot) -> None:
        core, ctx = self._core, slot.ctx
        if ctx.is_on:
            return
        addon = await self.load(slot.spec.name)
        ctx.is_on, ctx.has_stopped = True, False
        for command in map(_plain, addon.commands()) if slot.spec.home else addon.commands():
            command = replace(command, run=partial(_run_command, addon, command))
            core.commands.add(command, slot.spec.name if slot.spec.home else "")
            ctx.on_stop(partial(core.commands.remove, command))
        status_line = partial(_status_line, addon)
        core.commands.status_lines.append(status_line)
        ctx.on_stop(partial(core.commands.status_lines.remove, status_line))
        async with faults.bounded("start", START_WITHIN_S):
            await addon.start()
        if isinstance(addon, RelayAddon):
            addon.join_relay()
        if type(addon).on_records is not Addon.on_records:
            narrowing = EventFilter(slot.spec.filter) if slot.spec.filter else None
            self._listeners[slot.spec.name] = partial(_deliver, addon, narrowing)
            ctx.on_stop(partial(self._listeners.pop, slot.spec.name))
        running = core.running | {slot.spec: addon}
        core.running = {one.spec: running[one.spec] for one in self._slots.values() if one.spec in running}

    def _with_dependents(self, is_meant: Callable[[_Slot], bool]) -> dict[str, _Slot]:
        """Return the running addons that are meant, and those that need them."""
        found: dict[str, _Slot] = {}
        for name, slot in self._slots.items():
            if slot.ctx.is_on and (is_meant(slot) or found.keys() & slot.spec.needs):
                found[name] = slot
        return found

    async def _stop(self, is_meant: Callable[[_Slot], bool]) -> None:
        """Stop the running addons that are meant, and before them those that need them."""
        ending = self._with_dependents(is_meant)
        for name in reversed(ending):
            await _wind_down(name, self[name].before_stop)
        for name, slot in reversed(ending.items()):
            slot.ctx.is_on = False
            self._core.running.pop(slot.spec, None)
            try:
                await _wind_down(name, self[name].stop)
            finally:
                await _wind_down(name, slot.ctx.undo)

    async def _load_for_caller(self, name: str) -> Addon[Any]:
        try:
            return await self.load(name)
        except Exception as error:
            log.warning("an addon cannot be loaded", addon=name, exc_info=True)
            text = msg("the addon {name} cannot be loaded: {error}", name=name, error=faults.in_words(error))
            raise OperationError(text, "unavailable") from None

    async def _answer(self, name: str, operation: str, caller: Caller, asked: Any) -> Any:
        addon = await self._load_for_caller(name)
        with faults.as_internal_error(name):
            async with _in_time(addon, operation):
                result = await self._slots[name].handlers[operation](caller, asked)
            return _plain_result(result) if addon.ctx.spec.home else result


def switched_on(specs: Sequence[Spec], config: object) -> list[str]:
    """Return the names of the addons that `config` switches on, and all of whose needs it does."""
    on: list[str] = []
    for spec in specs:
        if all(needed in on for needed in spec.needs) and spec.config.of(config).is_on:
            on.append(spec.name)
    return on


async def _follow_config(addon: Addon[Any]) -> None:
    async with faults.bounded("configure", START_WITHIN_S):
        await addon.configure(addon.config)


def _in_time(addon: Addon[Any], hook: str) -> contextlib.AbstractAsyncContextManager[None]:
    return faults.bounded(hook, ANSWER_WITHIN_S) if addon.ctx.spec.home else contextlib.nullcontext()


async def _wind_down(name: str, hook: Callable[[], Awaitable[None]]) -> None:
    """Run one step of an addon's stop. If it raises or hangs, report that and go on."""
    with faults.reported(name):
        async with faults.bounded(hook.__name__, STOP_WITHIN_S):
            await hook()


def _deliver(addon: Addon[Any], narrowing: EventFilter | None, batch: list[Record]) -> None:
    if narrowing:
        batch = [one for one in batch if isinstance(one, EventRecord) and narrowing.admits(one.event)]
    if batch and addon.ctx.is_on:
        with faults.reported(addon.ctx.spec.name):
            addon.on_records(batch)


def _plain(command: Command) -> Command:
    """Return a third-party command with only its public fields, as text that can pass to the relay."""
    others = [command.aliases] if isinstance(command.aliases, str) else command.aliases  # as `("x")` is
    name, *aliases = (str(name).lower() for name in (command.name, *others) if name)
    return Command(name, tuple(aliases), str(command.usage), str(command.summary), command.run)


def _plain_result(result: object) -> Json:
    """Return a third-party result as JSON has it. It could hold anything, and has to pass to the relay."""
    if len(encoded := encode(result)) > LARGEST_RESULT:
        raise OperationError(msg("its result is over {mib} MiB", mib=LARGEST_RESULT // MIB), "too_large")
    return loads_object(encoded)


def _named(addon: str, held: Holdings) -> Holdings:
    """Return a third-party addon's holdings as plain values, each with the addon's name."""
    if not isinstance(held, Holdings):
        raise TypeError("`holdings` must return Holdings")
    counts = {f"{addon}: {what}": int(count) for what, count in held.counts.items()}
    left = [held.left] if isinstance(held.left, str) else held.left
    return Holdings(counts, bool(held.is_known), [f"{addon}: {thing}" for thing in left])


def _text(addon: Addon[Any], hook: str, answer: object) -> str:
    """Return a hook's answer. A third-party addon's is made plain, and cut to what a chat could take."""
    if not isinstance(answer, str):
        raise TypeError(f"{hook} must return its answer as text")
    return str(answer)[:LONGEST_TEXT] if addon.ctx.spec.home else answer


async def _run_command(addon: Addon[Any], command: Command, call: Invocation) -> str:
    with faults.as_internal_error(addon.ctx.spec.name):
        async with _in_time(addon, command.name):
            return _text(addon, f"the command {command.name}", await command.run(call))


async def _status_line(addon: Addon[Any], call: Invocation) -> str:
    with faults.reported(addon.ctx.spec.name):
        return _text(addon, "status_line", addon.status_line(call) or "")
    return ""


def _forget_problem(name: str, error: Exception) -> str:
    """Log an addon's failure in `forget`, and return it in words."""
    is_bug = not isinstance(error, OperationError | StorageError | OSError)
    log.warning("an addon failed to forget", addon=name, reason=str(error), exc_info=is_bug)
    return msg("the addon {name} failed: {error}", name=name, error=faults.in_words(error))

"""Makes a command of an operation: its options are the fields of the operation's input."""

import asyncio
import contextlib
import inspect
from collections.abc import Callable, Coroutine
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from hub.onebot.codec import Json, MalformedError, loads
from hub.onebot.ids import wire_id
from hub.operations import Operation, OperationError, Result
from onebot_hub.cli.base import Entry, HubOptions, JsonOption, Parameters, for_typer, parameters_of
from onebot_hub.cli.calls import CliCall
from onebot_hub.cli.tables import show_any
from storage.translatable import msg

_FollowOption = Annotated[bool, typer.Option("--follow", help=msg("Go on printing what comes."))]
_NOT_GIVEN: tuple[object, ...] = (None, [], ())


async def call_and_show(call: CliCall[Result]) -> None:
    if call.follow:
        async for result, _ in call.watch():
            call.show(result)
    else:
        call.show(await call.result())


def command_for(
    operation: Operation[Any, Result],
    printer: Callable[[Result], None] = show_any,
    *,
    run: Callable[..., Coroutine[Any, Any, None]] = call_and_show,
    words: tuple[str, ...] | None = None,
) -> Entry:
    """Return the command that calls an operation and prints its result.

    `run` gets the CliCall, and its further parameters become options. `words` are the inputs that may be
    typed without their flag: by default the required ones, and a `filter` or a `query`.
    """
    fields = operation.input.model_fields
    if words is None:
        words = tuple(name for name in fields if fields[name].is_required() or name in ("filter", "query"))
    own = {name: one for name, one in parameters_of(run).items() if name != "call"}
    shared: Parameters = {"follow": (_FollowOption, False)} if operation.follows else {}
    shared |= {"json": (JsonOption, False), "hub": (HubOptions, None)}

    def function(**given: Any) -> None:
        options = {name: given[name] for name in shared}
        call = CliCall(operation, _arguments(fields, given), printer, **options)
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(run(call, **{name: given[name] for name in own}))

    taken = {*own, *parameters_of(HubOptions), *shared, "help"} - {"hub"}
    inputs = {f"{name}_word": _argument(name, fields[name], name == words[-1]) for name in words}
    inputs |= {f"{name}_option": _option(name, field, name in taken) for name, field in fields.items()}
    callback = for_typer(function, {name: (kind, None) for name, kind in inputs.items()} | own | shared)
    return Entry(operation.summary, callback, operation=operation.name, takes_filter="filter" in words)


def _argument(name: str, field: FieldInfo, is_last: bool) -> Any:
    many = is_last and (name == "filter" or _takes_many(field))
    argument = typer.Argument(metavar=name.upper(), help=field.description)
    return Annotated[list[str] | None if many else str | None, argument]


def _option(name: str, field: FieldInfo, is_taken: bool) -> Any:
    """Return an input's option. One that is called like an option of the command itself gets `--input-`."""
    flag = f"input-{name}" if is_taken else name.replace("_", "-")
    if field.annotation in (bool, bool | None):
        flags = f"--{flag}" if field.default is False else f"--{flag}/--no-{flag}"
        return Annotated[bool | None, typer.Option(flags, help=field.description)]
    has_default = not field.is_required() and field.default_factory is None
    default = str(field.default) if has_default and field.default not in (None, [], {}) else ""
    option = typer.Option(f"--{flag}", help=field.description, metavar=name.upper(), show_default=default)
    return Annotated[list[str] | None if _takes_many(field) else str | None, option]


def _forms(field: FieldInfo) -> tuple[Any, ...]:
    is_union = get_origin(field.annotation) in (Union, UnionType)
    return get_args(field.annotation) if is_union else (field.annotation,)


def _is_object(annotation: Any) -> bool:
    is_model = inspect.isclass(annotation) and issubclass(annotation, BaseModel)
    return is_model or get_origin(annotation) is dict


def _takes_many(field: FieldInfo) -> bool:
    return any(get_origin(form) is list or _is_object(form) for form in _forms(field))


def _arguments(fields: dict[str, FieldInfo], given: Json) -> Json:
    """Return the operation's arguments. A flag wins over a word, except that a filter is made of both."""
    arguments = {}
    for name, field in fields.items():
        word, option = given.get(f"{name}_word"), given[f"{name}_option"]
        if name == "filter" and word and isinstance(word, list):
            arguments[name] = _filter_of([*word, option] if option else word)
        elif (value := word if option in _NOT_GIVEN else option) not in _NOT_GIVEN:
            arguments[name] = _parse(name, field, value)
    return arguments


def _filter_of(words: list[str]) -> str:
    if unknown := [word for word in words if word.startswith("--")]:
        raise OperationError(msg("no such option: {option}", option=unknown[0]))
    return " ".join(words)


def _parse(name: str, field: FieldInfo, value: Any) -> Any:
    """Return an input's value, with objects parsed. Everything else stays text, which the hub converts."""
    if not _takes_many(field):
        return value
    words, form = value if isinstance(value, list) else [value], _forms(field)[0]
    if _is_object(form):
        return parse_object(name, words)
    return [parse_object(name, [word]) for word in words] if any(map(_is_object, get_args(form))) else words


def parse_object(name: str, words: list[str]) -> Any:
    """Parse one JSON object, or `key=value` words, since JSON is hard to quote in Windows shells."""
    pairs = [word.partition("=") for word in words]
    if all(key.isidentifier() and equals for key, equals, _ in pairs):
        return {key: {"true": True, "false": False}.get(value, wire_id(value)) for key, _, value in pairs}
    try:
        return loads(" ".join(words).encode(errors="replace"))
    except MalformedError as error:
        text = msg("{name}: {problem}. Give a JSON object, or key=value words", name=name, problem=error)
        raise OperationError(text) from None

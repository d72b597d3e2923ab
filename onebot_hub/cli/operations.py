"""Makes a command of an operation: its options are the fields of the operation's input."""

import asyncio
import contextlib
import inspect
import sys
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path
from types import UnionType
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from hub.config import KeyedError, check_url
from hub.onebot.codec import Json, MalformedError, loads
from hub.onebot.ids import wire_id
from hub.operations import Operation, OperationError
from observe.config import TOKEN_VARIABLE, reachable_url
from onebot_hub.cli.base import DEFAULT_CONFIG, ConfigOption, cli
from onebot_hub.loading import WHEREABOUTS, ConfigError, data_dir, load
from storage.encoding import encode
from storage.folder import DataFolder
from storage.section import MIB

if TYPE_CHECKING:
    from observe.admin.client import Client

TELL_EVERY_S = 5.0

UrlOption = Annotated[str | None, typer.Option("--url", help="A hub's admin URL, instead of a config file.")]
TokenOption = Annotated[str, typer.Option("--token", envvar=TOKEN_VARIABLE, help="That hub's admin token.")]


@dataclass(frozen=True)
class CliCall:
    """One use of a command."""

    operation: Operation[Any, Any]
    arguments: Json
    options: Json
    """The command's own, which are no input of the operation."""

    def client(self) -> "Client":
        return client_for(self.options["config"], self.options["url"], self.options["token"])

    def show(self, result: Json) -> None:
        if self.options["json"]:
            print_json(result)
        else:
            from onebot_hub.cli.tables import show

            show(self.operation.name, result)


Runner = Callable[[CliCall], Coroutine[Any, Any, None]]


def client_for(path: Path, url: str | None, token: str, patience_s: float = 3600) -> "Client":
    from observe.admin.client import Client

    if url:
        try:
            check_url(url, "the admin API", ("http", "https"), listens=False)
        except KeyedError as error:
            raise OperationError(f"--url: {error}") from None
        return Client(url, token)
    try:
        config = load(path, only=WHEREABOUTS)
    except ConfigError as error:
        if not path.exists():
            raise
        way_round = "A hub that is running keeps its last good config, and --url and --token still reach it"
        raise OperationError(f"{str(error).rstrip('. ')}. {way_round}") from None
    folder = DataFolder(data_dir(config, path))
    return Client(reachable_url(config.admin.address), config.admin.token or token, folder, patience_s)


def print_json(value: Any) -> None:
    # JSON leaves these controls unescaped, and a terminal would obey them.
    print(encode(value).decode().translate(_ESCAPED), flush=True)


_ESCAPED = {
    code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
}


def write_new(path: Path, content: bytes, replace: bool = False) -> None:
    try:
        with path.open("wb" if replace else "xb") as file:
            file.write(content)
    except OSError as error:
        raise OperationError(f"cannot write {path}: {error.strerror}") from None


async def call_patiently(client: "Client", asked: CliCall) -> Json:
    """Says why, if a stopped hub's ledgers have to be indexed first, which can take minutes."""
    call = asyncio.create_task(client.call(asked.operation.name, **asked.arguments))
    while not (await asyncio.wait([call], timeout=TELL_EVERY_S))[0]:
        if left := client.unindexed_bytes:
            print(f"Indexing the ledgers: {left / MIB:.0f} MiB to go", file=sys.stderr, flush=True)
    return call.result()


async def call_or_follow(asked: CliCall) -> None:
    async with asked.client() as client:
        if not asked.options.get("follow"):
            asked.show(await call_patiently(client, asked))
            return
        from onebot_hub.cli.follow import follow

        await follow(client, asked)


def add_command(
    operation: Operation[Any, Any],
    run: Runner = call_or_follow,
    positional: tuple[str, ...] = (),
    **own: tuple[Any, Any],
) -> None:
    """`own` are further options, each as its annotation and its default."""
    fields = operation.input.model_fields
    options = own | {"json": (Annotated[bool, typer.Option("--json", help="Print JSON.")], False)}
    if operation.follows:
        options["follow"] = (
            Annotated[bool, typer.Option("--follow", help="Go on printing what comes.")],
            False,
        )
    options |= {
        "config": (ConfigOption, DEFAULT_CONFIG),
        "url": (UrlOption, None),
        "token": (TokenOption, ""),
    }
    words = {f"{name}_word": (_argument(name, fields[name]), None) for name in positional}
    declared = words | {name: (_option(name, field), None) for name, field in fields.items()} | options

    def command(**given: Any) -> None:
        arguments = {}
        for name, field in fields.items():
            typed = given.get(f"{name}_word")
            if typed and name == "filter":
                typed = _filter_of([*typed, *filter(None, [given.pop(name)])])
            option = given.get(name)
            if (value := typed if option in (None, [], ()) else option) not in (None, [], ()):
                arguments[name] = (
                    _parse_object(name, value) if get_origin(field.annotation) is dict else value
                )
        with contextlib.suppress(KeyboardInterrupt):
            asyncio.run(run(CliCall(operation, arguments, {name: given[name] for name in options})))

    command.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for name, (annotation, default) in declared.items()
        ]
    )
    command.__annotations__ = {name: annotation for name, (annotation, _) in declared.items()}
    # So that a filter's -kind:meta is a word, not an option.
    settings = {"ignore_unknown_options": "filter" in positional}
    cli.command(operation.name, help=operation.summary, context_settings=settings)(command)


def _filter_of(words: list[str]) -> str:
    if unknown := [word for word in words if word.startswith("--")]:
        raise OperationError(f"no such option: {unknown[0]}")
    return " ".join(words)


def _takes_many(field: FieldInfo) -> bool:
    choices = get_args(field.annotation) if get_origin(field.annotation) in (Union, UnionType) else ()
    return any(get_origin(one) in (list, dict) for one in (field.annotation, *choices))


def _argument(name: str, field: FieldInfo) -> Any:
    many = name == "filter" or _takes_many(field)
    return Annotated[
        list[str] | None if many else str | None, typer.Argument(metavar=name.upper(), help=field.description)
    ]


def _option(name: str, field: FieldInfo) -> Any:
    flag, description = f"--{name.replace('_', '-')}", field.description or ""
    if field.annotation is bool:
        return Annotated[bool | None, typer.Option(flag, help=description)]
    if not field.is_required() and field.default not in (None, "", [], {}):
        description += f" Default: {field.default}."
    option = typer.Option(flag, help=description, metavar=name.upper())
    return Annotated[list[str] | None if _takes_many(field) else str | None, option]


def _parse_object(name: str, words: list[str]) -> Any:
    """One JSON object, or `key=value` words, since quoting JSON is a trial in Windows shells."""
    pairs = [word.partition("=") for word in words]
    if all(key.isidentifier() and equals for key, equals, _ in pairs):
        return {key: {"true": True, "false": False}.get(value, wire_id(value)) for key, _, value in pairs}
    try:
        return loads(" ".join(words).encode(errors="replace"))
    except MalformedError as error:
        raise OperationError(f"{name}: {error}. Give a JSON object, or key=value words") from None

"""Shared by the readers of other programs' files. Those are never written."""

from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from hub.config import Token, check_url
from hub.library_messages import mark
from hub.validation import validation_message
from onebot_hub.init.connections import MessageFormat
from onebot_hub.loading import ConfigError
from storage.translatable import edited, msg

MAX_SOURCE_KIB = 256

Model = TypeVar("Model", bound=BaseModel)


def read_bytes(path: Path, max_kib: int = MAX_SOURCE_KIB) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(max_kib * 1024 + 1)
    except OSError as error:
        raise ConfigError(path, "", msg("cannot be read: {reason}", reason=mark(error.strerror))) from None
    if len(content) > max_kib * 1024:
        cause = msg("it is larger than {kib} KiB, so it is not the right file", kib=max_kib)
        raise ConfigError(path, "", cause)
    return content


def read_source(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        cause = msg("the file is not UTF-8. In Notepad: Save As, encoding UTF-8")
        raise ConfigError(path, "", cause) from None


def socket_url(url: str) -> str:
    """Return a WebSocket URL without spaces around it, or raise ValueError."""
    if not url.strip().isprintable():
        raise ValueError(msg("not a URL: it has a control character"))
    check_url(url.strip(), msg("a WebSocket"), ("ws", "wss"), listens=False)
    return url.strip()


def url_of_listener(host: str, port: int, path: str = "") -> str:
    """Return the URL at which a program on the same machine reaches a listener."""
    host = host.strip().strip("[]")
    host = "127.0.0.1" if host in ("", "0.0.0.0", "*", "+") else "::1" if host == "::" else host
    return f"ws://[{host}]:{port}{path}" if ":" in host else f"ws://{host}:{port}{path}"


def _host(host: str) -> str:
    if "/" in host:
        raise ValueError(msg("must be only a name or an address, such as 127.0.0.1"))
    socket_url(url_of_listener(host, 1))
    return host


SocketUrl = Annotated[str, AfterValidator(socket_url)]
Host = Annotated[str, AfterValidator(_host)]
Port = Annotated[int, Field(ge=1, le=65535)]
Name = Annotated[str, BeforeValidator(lambda name: "" if name is None else str(name))]


class CamelKeys(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)


class SocketKeys(CamelKeys):
    """The keys that a WebSocket entry has in both NapCat and LLOneBot."""

    name: Name = ""
    token: Token = ""
    message_format: MessageFormat = "array"
    report_self_message: bool = False

    @property
    def shared(self) -> dict[str, Any]:
        """The same as arguments for a `SocketEntry`."""
        keys = self.model_dump(include={"name", "token", "message_format"})
        return keys | {"has_own_messages": self.report_self_message}


def validated(model: type[Model], keys: Any, path: Path, within: str = "") -> Model:
    try:
        return model.model_validate(keys)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in (within, *first["loc"]) if part and isinstance(part, str))
        cause = edited(validation_message(first), lambda text: text.replace("Input should", "must"))
        raise ConfigError(path, key, cause) from None

"""Gives each module its logger. `onebot_hub.logs` decides where the lines go."""

import logging
import sys
from collections.abc import MutableMapping
from typing import Any

# structlog loads these two if it can, for features that we do not use. A relay would carry 5 MB more.
_hidden = dict.fromkeys({"rich", "greenlet"} - sys.modules.keys())
sys.modules.update(_hidden)  # type: ignore[arg-type]
import structlog  # noqa: E402

for _name in _hidden:
    del sys.modules[_name]

ROOT = "onebot-hub"

Logger = structlog.stdlib.BoundLogger

render_json = structlog.processors.JSONRenderer()  # ASCII only, so no text can steer a terminal
_fill_in: Any = structlog.stdlib.PositionalArgumentsFormatter()  # for an addon's `log.info("%s", it)`
_as_pairs = structlog.processors.KeyValueRenderer(repr_native_str=False)


def get_logger(name: str) -> Logger:
    """Return a logger that takes context as keywords: `log.warning("cannot connect", link=name)`."""
    steps = [structlog.contextvars.merge_contextvars, _fill_in, _to_record]
    return Logger(logging.getLogger(f"{ROOT}.{name}"), steps, {})


def _to_record(logger: Any, level: str, context: MutableMapping[str, Any]) -> dict[str, Any]:
    """Return the arguments for `logging`: one readable line, and its parts for the JSON format."""
    event, exc_info = str(context.pop("event")), context.pop("exc_info", None)
    link = f"[{context['link']}] " if context.get("link") else ""
    pairs = _as_pairs(logger, level, {key: _shown(value) for key, value in context.items() if key != "link"})
    extra = {"event": event, "context": context, "part": context.get("part", "hub")}
    return {"msg": f"{link}{event} {pairs}".rstrip(), "exc_info": exc_info, "extra": extra}


def _shown(value: object) -> str:
    text = str(value)
    return f'"{text}"' if " " in text or not text else text

"""The pages on config keys and filter keys."""

from typing import get_args, get_origin

from pydantic import BaseModel

from hub.config import LinkConfig, UpstreamConfig
from hub.filters.language import KEYS, FilterError
from hub.filters.matching import EventFilter
from onebot_hub.config import Config
from tests.manual.blocks import assert_current, code, table

_SIGNS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}
_FILTER_VALUES = {"chat": "group:1", "is": "probe"}


def filter_keys():
    def on_links(key):
        try:
            EventFilter(f"{key}:{_FILTER_VALUES.get(key, 1)}")
        except FilterError:
            return "no"
        return "yes"

    return table(
        ("Key", "Meaning", "On a link"),
        [(f"`{key}:`", meaning, on_links(key)) for key, meaning in KEYS.items()],
    )


def config_keys():
    return "\n".join(
        f"## {', '.join(headings)}\n\n{table(('Key', 'Default', 'Meaning'), _rows(model))}"
        for model, headings in sections().items()
    )


def sections():
    """Each model of the config file, with the headings of the tables that have its keys."""
    found = {Config: ["Top level"], UpstreamConfig: [], LinkConfig: []}  # the most used come first

    def walk(model, prefix):
        for name, field in model.model_fields.items():
            if inner := _model_in(field.annotation):
                origin = get_origin(field.annotation)
                path = f"{prefix}{name}.NAME" if origin is dict else f"{prefix}{name}"
                found.setdefault(inner, []).append(f"`[[{path}]]`" if origin is list else f"`[{path}]`")
                walk(inner, f"{path}.")

    walk(Config, "")
    return found


def described_fields(model):
    """A table that has no words of its own gets only its section."""
    fields = model.model_fields.items()
    return {name: field for name, field in fields if field.description or not _model_in(field.annotation)}


def _rows(model):
    return [
        (f"`{name}`", _default(field), f"{field.description}{_range(field)}")
        for name, field in described_fields(model).items()
    ]


def _model_in(annotation):
    if isinstance(annotation, type) and get_origin(annotation) is None:
        return annotation if issubclass(annotation, BaseModel) else None
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _default(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if value is None or isinstance(value, BaseModel) else code(value)


def _range(field):
    """Left out where it only says "not negative"."""
    bounds = [
        (sign, getattr(rule, name))
        for rule in field.metadata
        for name, sign in _SIGNS.items()
        if hasattr(rule, name)
    ]
    if all(bound in (0, 1) and sign in "≥>" for sign, bound in bounds):
        return ""
    return f" ({', '.join(f'{sign} {bound}' for sign, bound in bounds)})"


def test_the_config_page_is_current():
    assert_current("docs/reference/config.md", "config keys", config_keys())


def test_the_filter_page_is_current():
    assert_current("docs/reference/filters.md", "filter keys", filter_keys())


def test_every_config_key_has_a_description():
    fields = [(model, *item) for model in sections() for item in described_fields(model).items()]
    assert [f"{model.__name__}.{name}" for model, name, field in fields if not field.description] == []

"""English text that can be translated later, by whoever shows it to a person."""

from collections.abc import Callable, Iterable
from typing import Any, Self


class Translatable(str):
    """An English sentence that remembers its template and its values.

    It is a plain string to the log, the ledgers and programs. `hub.i18n.translate` gives it in another
    language. An f-string or `+` loses the template, so build a longer sentence with `msg` or `join`.
    """

    template: str
    values: dict[str, Any]
    context: str

    def __new__(cls, template: str, values: dict[str, Any], context: str = "", english: str = "") -> Self:
        """`english` is for a text whose English is another program's, and so not made from the template."""
        text = super().__new__(cls, english or (template.format(**values) if values else template))
        text.template, text.values, text.context = template, values, context
        return text

    def filled(self, /, **values: Any) -> "Translatable":
        """Return this template with `values` put in, for one that was marked without them."""
        return Translatable(self.template, values, self.context)

    def __getnewargs__(self) -> tuple[str, dict[str, Any], str, str]:  # type: ignore[override]
        return self.template, self.values, self.context, str(self)


def msg(template: str, /, **values: Any) -> Translatable:
    """Return `template` with `values` put in, marked for translation. The template must be a literal.

    A value that is itself a Translatable, or an exception raised with one, is translated too.
    """
    return Translatable(template, values)


def msg_in(context: str, template: str, /, **values: Any) -> Translatable:
    """Return what `msg` does, for a short text whose translation depends on where it stands."""
    return Translatable(template, values, context)


def join(separator: str, parts: Iterable[object]) -> Translatable:
    """Return `separator.join(parts)`, keeping each part translatable."""
    values = {f"part{index}": part for index, part in enumerate(parts)}
    return Translatable(separator.join(f"{{{name}}}" for name in values), values)


def edited(text: str, change: Callable[[str], str]) -> str:
    """Return `change(text)`, still translatable: in another language it is the values that are changed."""
    if not isinstance(text, Translatable):
        return change(text)
    values = {
        name: value if isinstance(value, int | float) else edited(text_of(value), change)
        for name, value in text.values.items()
    }
    return Translatable(text.template, values, text.context, english=change(str(text)))


def text_of(value: object) -> str:
    """Return `str(value)`, still translatable if it is a Translatable or an error raised with one."""
    text = value.args[0] if isinstance(value, BaseException) and value.args else value
    return text if isinstance(text, Translatable) and text == str(value) else str(value)

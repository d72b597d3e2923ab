"""English text that can be translated later, by whoever shows it to a person."""

from typing import Any, Self


class Translatable(str):
    """An English sentence that remembers its template and its values.

    It is a plain string to the log, the ledgers and programs. `hub.i18n.translate` gives it in another
    language. An f-string or `+` loses the template, so build a longer sentence with `msg` or `join`.
    """

    template: str
    values: dict[str, Any]
    context: str

    def __new__(cls, template: str, values: dict[str, Any], context: str = "") -> Self:
        text = super().__new__(cls, template.format(**values) if values else template)
        text.template, text.values, text.context = template, values, context
        return text

    def __getnewargs__(self) -> tuple[str, dict[str, Any], str]:  # type: ignore[override]
        return self.template, self.values, self.context


def msg(template: str, /, **values: Any) -> Translatable:
    """Return `template` with `values` put in, marked for translation. The template must be a literal.

    A value that is itself a Translatable, or an exception raised with one, is translated too.
    """
    return Translatable(template, values)


def msg_in(context: str, template: str, /, **values: Any) -> Translatable:
    """Return what `msg` does, for a short text whose translation depends on where it stands."""
    return Translatable(template, values, context)


def join(separator: str, parts: list[Any]) -> Translatable:
    """Return `separator.join(parts)`, keeping each part translatable."""
    values = {f"part{index}": part for index, part in enumerate(parts)}
    return Translatable(separator.join(f"{{{name}}}" for name in values), values)


def text_of(error: BaseException) -> str:
    """Return `str(error)`, still translatable if the error was raised with a Translatable."""
    first = error.args[0] if error.args else None
    return first if isinstance(first, Translatable) and first == str(error) else str(error)

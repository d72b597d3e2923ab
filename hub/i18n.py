"""Translates the English in the code, by the gettext catalog in `hub/locales`."""

import functools
import gettext
from pathlib import Path
from typing import Any, Literal

from storage.translatable import Translatable, text_of

Language = Literal["zh", "en"]

DOMAIN = "onebot_hub"
LOCALES = Path(__file__).with_name("locales")

_current: Language = "en"


def current_language() -> Language:
    """Return the language of the person at this process's terminal."""
    return _current


def set_language(language: Language) -> None:
    """Set the language that `tr` and `translate` use by default. Only a front end calls this."""
    global _current
    _current = language


def translate(text: str | BaseException, language: Language | None = None) -> str:
    """Return a Translatable, or an error raised with one, in `language`. Other text is returned as it is."""
    text = text_of(text)
    language = language or _current
    if language == "en" or not isinstance(text, Translatable):
        return str(text)
    template = lookup(text.template, language, text.context)
    values = {
        name: translate(value, language) if isinstance(value, Translatable | BaseException) else value
        for name, value in text.values.items()
    }
    return template.format(**values) if values else template


def tr(template: str, /, **values: Any) -> str:
    """Return `template` in the current language, with `values` put in. The template must be a literal."""
    return translate(Translatable(template, values))


def lookup(english: str, language: Language | None = None, context: str = "") -> str:
    """Return the catalog's entry for a text that is not marked in the code, such as a field's docstring."""
    language = language or _current
    if language == "en" or not english:
        return english
    catalog = _catalog(language)
    return catalog.pgettext(context, english) if context else catalog.gettext(english)


@functools.cache
def _catalog(language: Language) -> gettext.NullTranslations:
    return gettext.translation(DOMAIN, LOCALES, [language])

"""The inspector's own text in both languages, and which of them it speaks now.

Write each text as `Phrase("中文", "English")`. `plain`, `paragraph`, `dotted`, `heading`, `Column`, the
dialogs and `keys.key` take one as it is; where Textual wants a string, give it `str(phrase)` or
`phrase.format(...)`. Do that when a widget is made, never at import: the screen is made anew when the
language changes. `words.term` translates the hub's own short words, such as states, and `view.Footer` is
the footer that knows phrases.
"""

from dataclasses import dataclass

from hub.i18n import Language

_spoken: Language = "zh"


def spoken() -> Language:
    return _spoken


def speak(language: Language) -> None:
    global _spoken
    _spoken = language


@dataclass(frozen=True, slots=True)
class Phrase:
    """Not a string, so that the type checker finds each place where one language would be fixed."""

    zh: str
    en: str

    def __str__(self) -> str:
        return self.zh if _spoken == "zh" else self.en

    def format(self, /, **values: object) -> str:
        return str(self).format(**values)

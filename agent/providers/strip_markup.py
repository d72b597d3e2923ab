"""Takes a model's leaked reasoning and tool-call markup out of its text."""

import re

_BARS = r"[｜|‖]{1,3}"
_UNLESS_NAMED = r"(?!(?<=`)<[^<>]{1,30}>`)"  # `<think>` in backticks is talk about the tag

DSML = re.compile(rf"</?\s?{_BARS}\s?DSML\s?(?:{_BARS})?\s?", re.IGNORECASE)
_THINKING = re.compile(rf"{_UNLESS_NAMED}<(/?)(?:think|thinking|thought)>", re.IGNORECASE)
_MARKUP = re.compile(
    rf"""{_UNLESS_NAMED}(?:
        {DSML.pattern}(?:[^<>]{{0,200}}>)?
      | </?(?:\w{{1,20}}:)?(?:tool_calls?|tool_response|function_calls|arg_key|arg_value)>
      | <(?:function=|parameter=|invoke\ name=)[^<>]{{0,200}}>
      | <{_BARS}tool[_▁]call[\w▁]{{0,30}}{_BARS}>
    )""",
    re.IGNORECASE | re.VERBOSE,
)
# These also end ordinary XML, so they count only after one of the tags above.
_INNER_END = re.compile(r"(?:\s*</(?:parameter|function|invoke)>)+")


def speakable(text: str) -> str:
    """Return the part of the text that may be posted. Words that may be reasoning are removed."""
    while (shorter := without_markup(without_reasoning(text))) != text:
        text = shorter  # a cut can join the halves of another tag
    return text.strip()


def has_markup(text: str) -> bool:
    return _MARKUP.search(text) is not None


def without_reasoning(text: str) -> str:
    kept: list[str] = []
    start, is_thinking = 0, False
    for tag in _THINKING.finditer(text):
        closes = bool(tag[1])
        if closes and not is_thinking:  # the prompt's template opened it
            kept.clear()
        elif not is_thinking:
            kept.append(text[start : tag.start()])
        start, is_thinking = tag.end(), not closes
    return "".join(kept) + ("" if is_thinking else text[start:])


def without_markup(text: str) -> str:
    """Remove all from the first tag to the last, since any closing tag between them may be missing."""
    tags = list(_MARKUP.finditer(text))
    if not tags:
        return text
    last = tags[-1]
    if last[0].startswith("</") or re.search(rf"end{_BARS}>", last[0]):
        end = last.end()
    else:
        end = max((found.end() for found in _INNER_END.finditer(text, last.end())), default=len(text))
    return text[: tags[0].start()] + text[end:]

"""A suite file."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from probes.catalog import Notice, ProbeResponse, Stage, Step, Words
from storage.section import Section
from storage.translatable import msg


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _valid_regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(msg("bad regex {pattern!r}: {error}", pattern=pattern, error=error)) from None
    return pattern


Texts = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_listed)]
Patterns = Annotated[list[Annotated[str, AfterValidator(_valid_regex)]], BeforeValidator(_listed)]


def _names_of(response: ProbeResponse) -> set[str]:
    """Return the action's names: a plugin's author seldom knows if it is `send_msg` or `send_group_msg`."""
    place = response["chat"].partition(":")[0]
    for general in ("send_msg", "send_forward_msg"):
        names = {general, general.replace("send_", f"send_{place}_")}
        if response["action"] in names:
            return names
    return {response["action"]}


class Exchange(Section):
    """One thing said, and what should come of it."""

    say: Words = ""
    mention: bool = False
    quote: Words | None = None
    image: Texts = []
    notice: Notice | None = None

    text: Texts = []
    regex: Patterns = []
    segment: Texts = []
    action: Texts = []
    silence: bool = False

    @property
    def step(self) -> Step:
        return Step(
            text=self.say, mention=self.mention, quote=self.quote, image=self.image, notice=self.notice
        )

    @property
    def expects(self) -> bool:
        return bool(self.text or self.regex or self.segment or self.action)

    @model_validator(mode="after")
    def _check_exchange(self) -> Self:
        if self.step.is_empty:
            raise ValueError(msg("give `say`, `image` or `notice`"))
        if self.silence and self.expects:
            raise ValueError(msg("`silence` cannot go with an expected answer"))
        return self

    def differences(self, responses: list[ProbeResponse], escaped: list[ProbeResponse]) -> Iterator[str]:
        """Yield what was expected in vain. An `escaped` write may be real, so it only breaks a silence."""
        # An action that the link's rules refuse would never have been seen.
        done = [response for response in responses if response["status"] != "refused"]
        texts = [response["text"] for response in done]
        if self.silence and (responses or escaped):
            yield msg("expected silence")
        for text in self.text:
            if not any(text in answer for answer in texts):
                yield msg("expected text {text!r}", text=text)
        for pattern in self.regex:
            if not any(re.search(pattern, answer) for answer in texts):
                yield msg("expected a match of /{pattern}/", pattern=pattern)
        for kind in self.segment:
            if not any(kind in response["segments"] for response in done):
                yield msg("expected a segment of type {kind}", kind=kind)
        for action in self.action:
            if not any(action in _names_of(response) for response in done):
                yield msg("expected the action {action}", action=action)


class Case(Stage, Exchange):
    name: str = ""
    then: list[Exchange] = Field(default=[], max_length=20)

    @property
    def exchanges(self) -> list[Exchange]:
        return [self, *self.then]

    @property
    def label(self) -> str:
        return self.name or self.say or self.notice or "picture"

    @model_validator(mode="after")
    def _check_case(self) -> Self:
        if not any(exchange.expects or exchange.silence for exchange in self.exchanges):
            raise ValueError(msg("it expects nothing. Add text, regex, segment, action or silence = true"))
        return self


class Suite(Section):
    defaults: Stage = Stage()
    case: list[Case] = Field(min_length=1)

    @property
    def bots(self) -> list[str]:
        return sorted({bot for case in self.case if (bot := case.bot or self.defaults.bot)})

    def only_for(self, bot: str) -> "Suite":
        cases = [case for case in self.case if (case.bot or self.defaults.bot) in (None, bot)]
        return self.model_copy(update={"case": cases})

"""The `[[rules]]` tables, and the spec of the addon that applies them."""

from collections.abc import Iterator, Sequence
from typing import Self

from pydantic import Field, model_validator

from hub.addons.spec import Borrowed, Spec, Tables
from hub.commands.config import CommandsConfig
from hub.config import Aliases, FilterText, Id, KeyedError, LinkConfig, Opening
from hub.inputs import Chat
from hub.onebot.opening import folded
from hub.rules.access.spec import AccessConfig
from storage.section import Section
from storage.translatable import msg

LINK_KEYS = ("aliases", "owns", "require_prefix", "ignore_prefix")
"""The keys that a link has too."""


class RuleConfig(Section):
    name: str = Field(default="", max_length=60)
    """What `route` calls this table, beside its number."""
    accounts: list[Id] = []
    """The QQ accounts that it holds for. Empty is all of them."""
    chats: list[Chat] = []
    """The chats that it holds in, such as `group:20001`. Empty is all of them."""
    bots: list[str] = []
    """The bots that it holds for. Empty is all of them."""
    where: FilterText = ""
    """It holds only for the messages that this filter admits."""
    skip_non_text: bool = False
    """A message opens with its first text, even if a picture or a mention of someone else comes before."""
    aliases: Aliases = {}
    """What people type first, each with what the bots get in its place. `""` takes a prefix away."""
    owns: list[Opening] = []
    """Commands that only the one bot in `bots` gets."""
    require_prefix: list[Opening] = []
    """The bots get only the messages that open with one of these."""
    ignore_prefix: list[Opening] = []
    """The bots get no message that opens with one of these, unless a longer alias fits."""
    ignore_commands: list[Opening] = []
    """Commands that the bots do not get, under any alias."""
    ignore: FilterText = ""
    """The bots get no message that this filter admits, once all aliases are applied."""
    ignore_cq: FilterText = ""
    """The same, but its words and regexes are tried on the whole CQ string, such as `[CQ:at,qq=30001]`."""

    @model_validator(mode="after")
    def _check_owner(self) -> Self:
        if self.owns and len(set(self.bots)) != 1:
            raise KeyedError("bots", msg("a table with `owns` must name exactly one bot, the owner"))
        return self


class RuleTables(Tables):
    rules: list[RuleConfig] = []
    downstream: Borrowed[list[LinkConfig]]
    access: Borrowed[AccessConfig] = AccessConfig()
    commands: Borrowed[CommandsConfig] = CommandsConfig()

    @property
    def is_on(self) -> bool:
        return bool(self.rules) or any(getattr(link, key) for link in self.downstream for key in LINK_KEYS)

    def check(self, specs: Sequence[Spec]) -> None:
        bots = list(dict.fromkeys(link.bot_name for link in self.downstream))
        for number, table in enumerate(self.rules, 1):
            for name in table.bots:
                if name not in bots:
                    names = ", ".join(bots) or msg("none")
                    cure = msg("no bot {name!r}. There are: {bots}", name=name, bots=names)
                    raise KeyedError(f"rules[{number}].bots", cure)
        owners: dict[tuple[object, str], str] = {}
        for key, place, bot, commands in self._unconditional_claims():
            for command in commands:
                if (other := owners.setdefault((place, folded(command)), bot)) != bot:
                    cure = msg("{bot} owns {command} there too. Leave it to one", bot=other, command=command)
                    raise KeyedError(key, cure)

    def _unconditional_claims(self) -> Iterator[tuple[str, object, str, list[str]]]:
        """Yield the key, place, bot and commands of each `owns` that no filter narrows."""
        links = [link for link in self.downstream if link.enabled and not link.probe_only]
        filtered = {link.bot_name for link in links if link.filter.strip()} | self.access.bots.keys()
        for number, link in enumerate(self.downstream, 1):
            if link in links and link.bot_name not in filtered:
                yield f"downstream[{number}].owns", link.upstream, link.bot_name, link.owns
        for number, table in enumerate(self.rules, 1):
            own = [link for link in links if link.bot_name in table.bots and link.bot_name not in filtered]
            for link in own if table.owns and not table.where.strip() else ():
                for chat in table.chats or [""]:
                    place = link.upstream, frozenset(table.accounts), chat
                    yield f"rules[{number}].owns", place, link.bot_name, table.owns


SPEC = Spec(
    "command_rules",
    "hub.rules.commands.addon:CommandRules",
    summary=msg("Gives each bot its own aliases and prefixes, and a command to one bot."),
    config=RuleTables,
    order=50,
)

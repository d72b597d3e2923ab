"""Declares the built-in rules, and the operations that switch a bot on or off in a chat."""

from typing_extensions import TypedDict

from hub.addons.spec import Borrowed, Spec, Tables
from hub.config import Preset
from hub.inputs import Chat
from hub.operations import Access, Operation, Rank
from storage.section import Section
from storage.translatable import msg


class PresetTables(Tables):
    preset: Borrowed[Preset]


class BotsOffQuery(Section):
    chat: Chat | None = None
    """The chat, such as group:20001."""
    upstream: str | None = None
    """Which account, when there are several."""


class BotSwitch(BotsOffQuery):
    bot: str
    """The bot."""
    on: bool
    """With `on` or true, it gets that chat's events and may post there. With `off` or false, neither."""


class BotOff(TypedDict):
    bot: str
    chat: str


class BotsOff(TypedDict):
    items: list[BotOff]
    """The bots that are switched off in the chat, or in any chat if none was given."""


_SUPERUSERS = Access(Rank.SUPERUSER, models=False)

BOTS_OFF = Operation(
    "bots_off",
    BotsOffQuery,
    BotsOff,
    msg("The bots that are switched off, and where."),
    access=_SUPERUSERS,
    errors=("conflict",),
)
BOT_SWITCH = Operation(
    "bot_switch",
    BotSwitch,
    BotsOff,
    msg("Switch a bot on or off in one chat."),
    "changes",
    access=_SUPERUSERS,
    errors=("not_found", "conflict"),
)

# They are always on and read the preset as they decide, so a new one holds at once.
SPECS = [
    Spec(
        "presets",
        "hub.rules.presets:Presets",
        summary=msg("Keeps events from bots under the solo preset, and the hub silent under shadow."),
        config=PresetTables,
        order=-200,
    ),
    Spec(
        "switches",
        "hub.rules.switches:Switches",
        summary=msg("Switches a bot off in one chat."),
        operations=[BOTS_OFF, BOT_SWITCH],
        order=100,
    ),
    Spec(
        "crosstalk",
        "hub.rules.crosstalk:Crosstalk",
        summary=msg("Shows one bot's sends to the others, under the bridge and fabric presets."),
        order=200,
    ),
]

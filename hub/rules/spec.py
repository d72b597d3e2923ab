"""The built-in rules. They are always on and read the preset as they decide, so a new one holds at once."""

from hub.addons.spec import Spec
from hub.rules.catalog import BOT_SWITCH, BOTS_OFF
from storage.translatable import msg

SPECS = [
    Spec(
        "presets",
        "hub.rules.presets:Presets",
        summary=msg("Keeps events from bots under the solo preset, and the hub silent under shadow."),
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

"""Declares the rules that carry out the presets."""

from hub.addons.spec import Borrowed, Spec, Tables
from hub.config import Preset
from storage.translatable import msg


class PresetTables(Tables):
    preset: Borrowed[Preset]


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
        "crosstalk",
        "hub.rules.crosstalk:Crosstalk",
        summary=msg("Shows one bot's sends to the others, under the bridge and fabric presets."),
        order=200,
    ),
]

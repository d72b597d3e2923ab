"""What each preset means. All other code reads these traits, and never compares a preset's name."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PresetTraits:
    """How a preset differs from `relay`, whose traits are the defaults."""

    hub_posts: bool = True
    """The hub itself may post, and call a model."""
    bots_get_events: bool = True
    shows_sends: bool = False
    """What one bot sends is shown to the other bots as an event."""
    sends_reach_qq: bool = True


PRESETS = {
    "relay": PresetTraits(),
    "shadow": PresetTraits(hub_posts=False),
    "solo": PresetTraits(bots_get_events=False),
    "bridge": PresetTraits(shows_sends=True),
    "fabric": PresetTraits(shows_sends=True, sends_reach_qq=False),
}

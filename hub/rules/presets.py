"""What the presets keep back: `solo` all events from the bots, and `shadow` the hub's own posts."""

from collections.abc import Hashable

from hub.action import Action
from hub.onebot.classes import only_reads
from hub.onebot.events import Event
from hub.relay.account import Account
from hub.relay.link import Link
from hub.relay.presets import PRESETS
from hub.relay.rules import Hooks, Refuse, Withhold
from hub.rules.rule import Rule
from hub.rules.spec import PresetTables
from storage.translatable import msg

_SOLO = Withhold("solo", msg("under the solo preset bots get no events"), "preset")


class _Solo(Hooks):
    """The solo preset of a draft."""

    def on_event(self, link: Link, event: Event) -> Withhold:
        return _SOLO


class Presets(Rule[PresetTables]):
    """Withholds events and refuses the hub's own writes, where the preset says so."""

    def draft(self, config: PresetTables) -> Hooks:
        return Hooks() if PRESETS[config.preset].bots_get_events else _Solo()

    def watches(self, link: Link) -> bool:
        return not self.ctx.relay.preset.bots_get_events

    def sharing_key(self, link: Link) -> Hashable:
        return None

    def on_event(self, link: Link, event: Event) -> Withhold:
        return _SOLO

    def on_action(self, account: Account, action: Action) -> Refuse | None:
        if action.origin.is_bot or account.relay.preset.hub_posts or only_reads(action.request.verb):
            return None
        return Refuse("under the shadow preset the hub sends nothing")

"""The rules view: one of its parts at a time."""

from onebot_hub.tui import keys
from onebot_hub.tui.rules.alerts import AlertsView
from onebot_hub.tui.rules.chats import ChangesView, ChatRulesView
from onebot_hub.tui.rules.counts import CountsView
from onebot_hub.tui.rules.expiry import ExpiryView
from onebot_hub.tui.rules.folders import FoldersView
from onebot_hub.tui.rules.in_force import InForceView
from onebot_hub.tui.rules.lists import ListsView
from onebot_hub.tui.rules.outgoing import OutgoingView
from onebot_hub.tui.rules.pools import PoolsView
from onebot_hub.tui.rules.tester import TesterView
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import BaseView, HintedView
from storage.translatable import msg


class RulesView(HintedView):
    BINDINGS = keys.RULE_PARTS

    def __init__(self, session: InspectorSession, name: str) -> None:
        parts: dict[str, BaseView] = {
            msg("Route"): TesterView(session, "route"),
            msg("In force"): InForceView(session, "in-force"),
            msg("Lists"): ListsView(session, "lists"),
            msg("Expiry"): ExpiryView(session, "expiry"),
            msg("Per chat"): ChatRulesView(session, "chat-rules"),
            msg("Changes"): ChangesView(session, "changes"),
            msg("Counts"): CountsView(session, "counts"),
            msg("Alerts"): AlertsView(session, "alerts"),
            msg("Outgoing"): OutgoingView(session, "outgoing"),
            msg("Files"): FoldersView(session, "folders"),
            msg("Pools"): PoolsView(session, "pools"),
        }
        super().__init__(session, name, parts)

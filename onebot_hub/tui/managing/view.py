"""The manage view: one of its parts at a time."""

from onebot_hub.tui import keys
from onebot_hub.tui.managing.personas import PersonasView
from onebot_hub.tui.managing.quotas import QuotasView
from onebot_hub.tui.managing.stickers import StickersView
from onebot_hub.tui.managing.tasks import TasksView
from onebot_hub.tui.managing.usage import UsageView
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.view import BaseView, HintedView
from storage.translatable import msg


class ManageView(HintedView):
    BINDINGS = keys.PARTS

    def __init__(self, session: InspectorSession, name: str) -> None:
        parts: dict[str, BaseView] = {
            msg("Personas"): PersonasView(session, "personas"),
            msg("Tasks"): TasksView(session, "tasks"),
            msg("Quotas"): QuotasView(session, "quotas"),
            msg("Stickers"): StickersView(session, "stickers"),
            msg("Usage"): UsageView(session, "usage"),
        }
        super().__init__(session, name, parts)

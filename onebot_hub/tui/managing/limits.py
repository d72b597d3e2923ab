"""Changes a chat's limits. They are config, so they are staged, reviewed and saved as any setting is."""

from typing import Any

from textual.app import App

from agent.core.operations import AgentChat
from hub.i18n import tr
from hub.operations import OperationError
from observe.operations.results import UpstreamStatus
from onebot_hub.settings.spec import Node
from onebot_hub.tui.form import Values
from onebot_hub.tui.session import InspectorSession
from onebot_hub.tui.settings.dialogs import field_for, fill_in, first_text
from onebot_hub.tui.settings.staging import Staging, error_of, path_of
from onebot_hub.tui.settings.steps import Steps
from onebot_hub.tui.settings.whitelist import candidates
from storage.translatable import msg

_LABELS = {
    "tokens_per_day": msg("tokens/day"),
    "tokens_per_month": msg("tokens/mo"),
    "cost_per_day": msg("cost/day"),
    "cost_per_month": msg("cost/mo"),
}


async def edit_limits(app: App[Any], session: InspectorSession, chat: AgentChat) -> None:
    """Ask for a chat's new limits, and save them. It must run in a worker. Raises OperationError."""
    staging = Staging(session.client)  # a new one, so that the settings view's edits are not saved too
    await staging.refresh()
    row = _row_of(chat, staging, session.upstreams)
    quota = staging.nodes[*path_of(row), "quota"]

    async def stage(values: Values) -> None:
        typed = zip(quota["children"], values.values(), strict=True)
        changed = {path_of(key): text.strip() or None for key, text in typed if text != first_text(key)}
        await staging.undo(())
        await staging.stage(changed)
        for problem in staging.problems:
            raise error_of(problem)

    name = session.name_of(chat["chat"])
    title = tr("Limits of {chat}", chat=name)
    if row["name"] == "all":
        title = tr("Limits of {chat}, and of each other chat without a row", chat=name)
    fields = {key["name"]: field_for(key, _LABELS.get(key["name"], key["name"])) for key in quota["children"]}
    if await fill_in(app, title, fields, stage):
        await Steps(app, session, staging).save()


def _row_of(chat: AgentChat, staging: Staging, upstreams: list[UpstreamStatus]) -> Node:
    kind, _, number = chat["chat"].partition(":")
    own = {upstream["name"] for upstream in upstreams if upstream["account"] == chat["account"]}
    listed = candidates(staging, [], upstreams)
    rows = {one.number: one.row for one in listed if one.kind == kind and one.upstream in own}
    if row := rows.get(number) or rows.get("all"):
        return row
    raise OperationError(tr("The config file no longer lists this chat"))

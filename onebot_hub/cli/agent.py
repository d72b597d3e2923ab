"""The commands that look after the agent, its personas and its tasks."""

from dataclasses import replace

from agent.abilities.approval import spec as approval
from agent.abilities.mcp_servers.spec import MCP_SERVERS
from agent.abilities.reminders import spec as reminders
from agent.core import operations
from hub.i18n import tr
from onebot_hub.cli import agent_tables as show
from onebot_hub.cli.base import Entry
from onebot_hub.cli.frontends import chat
from onebot_hub.cli.operations import command_for
from onebot_hub.cli.tables import line
from storage.translatable import msg

AGENT = replace(
    command_for(operations.AGENT, show.overview),
    summary=msg("The agent's chats, runs, approvals, usage and quotas."),
    children={
        "chat": chat,
        "set": command_for(operations.CHAT_SET, show.chats),
        "clear": command_for(operations.CHAT_CLEAR, show.chats),
        "runs": command_for(operations.RUNS, show.runs),
        "run": command_for(operations.RUN_DETAIL, show.run_detail),
        "cancel": command_for(
            operations.CANCEL, lambda run: line(tr("Run {id} is cancelled.", id=run["id"]))
        ),
        "approvals": command_for(approval.APPROVALS, show.waiting_calls),
        "approve": command_for(approval.APPROVE, lambda one: line(tr("Approved: {call}", call=one["call"]))),
        "deny": command_for(approval.DENY, lambda one: line(tr("Denied: {call}", call=one["call"]))),
        "usage": command_for(operations.USAGE, show.usage_report),
        "quota": Entry(
            msg("Reset a chat's quota, or grant it more."),
            children={
                "reset": command_for(operations.QUOTA_RESET, show.quota),
                "grant": command_for(operations.QUOTA_GRANT, show.quota),
            },
        ),
        "servers": command_for(MCP_SERVERS, show.servers),
    },
)

PERSONA = Entry(
    msg("List, add, edit and delete the agent's personas."),
    children={
        "list": command_for(
            operations.PERSONAS, lambda found: show.personas(found["items"], found["problem"])
        ),
        "add": command_for(operations.PERSONA_ADD, lambda persona: show.personas([persona])),
        "edit": command_for(operations.PERSONA_EDIT, lambda persona: show.personas([persona])),
        "delete": command_for(
            operations.PERSONA_DELETE, lambda one: line(tr("The persona {key} is deleted.", key=one["key"]))
        ),
    },
)

TASK = Entry(
    msg("Schedule tasks that wake the agent."),
    children={
        "list": command_for(reminders.TASKS, lambda result: show.tasks(result["items"])),
        "add": command_for(reminders.TASK_ADD, lambda task: show.tasks([task])),
        "edit": command_for(reminders.TASK_EDIT, lambda task: show.tasks([task])),
        "run": command_for(
            reminders.TASK_RUN, lambda task: line(tr("Task {id} has woken its chat.", id=task["id"]))
        ),
        "delete": command_for(
            reminders.TASK_DELETE, lambda task: line(tr("Task {id} is deleted.", id=task["id"]))
        ),
    },
)

"""The agent's operations for a person at a terminal."""

from collections.abc import Callable

from hub.onebot.codec import Json, dumps
from onebot_hub.cli.tables import clock, console, line, table


def usage(run: Json) -> str:
    cost = f", cost {run['cost']:.4f}" if run["cost"] else ""
    return f"{run['input']} in ({run['cached']} cached), {run['output']} out{cost}"


def _agent(result: Json) -> None:
    keys = ("chat", "mode", "state", "model", "persona", "permission")
    rows = [
        [*(chat[key] for key in keys), _used(chat, "today", "day"), _used(chat, "month", "month")]
        for chat in result["items"]
    ]
    table((*keys, "today", "this month"), rows)
    if not rows:
        line("The agent is in no chat: agent.groups and agent.privates are empty, or upstream is not up yet.")
    if result["tasks"]:
        console.print()
        _tasks({"items": result["tasks"]})
    if result["problem"]:
        line(result["problem"], "yellow")


def _used(chat: Json, period: str, unit: str) -> str:
    used, tokens, cost = chat[period], chat["quota"][f"tokens_per_{unit}"], chat["quota"][f"cost_per_{unit}"]
    text = f"{used['tokens']:.0f}{f'/{tokens}' if tokens else ''} tokens"
    text += f", {used['cost']:.4f}{f'/{cost:g}' if cost else ''}" if cost or used["cost"] else ""
    return text + (f" (+{used['extra']:.10g} granted)" if used["extra"] else "")


def _tasks(result: Json) -> None:
    rows = [
        (
            one["id"],
            one["chat"],
            one["when"],
            clock(one["next_run"] or one["due"] or one["last_run"]),
            ": ".join(filter(None, (one["state"] != "waiting" and one["state"], one["last_result"]))),
            one["title"] or one["prompt"],
        )
        for one in result["items"]
    ]
    table(("task", "chat", "when", "time", "last result", "title"), rows)
    if not rows:
        line("There are no tasks.", "dim")


def _personas(result: Json) -> None:
    rows = [
        (
            one["key"] + " (default)" * one["default"],
            one["name"],
            one["role"],
            one["style"],
            " ".join(one["chats"]),
        )
        for one in result["items"]
    ]
    table(("key", "name", "role", "style", "used in"), rows)
    if result.get("problem"):
        line(result["problem"], "yellow")


def _standing(chat: Json) -> None:
    granted = f" Granted on top today: {chat['today']['extra']:.10g}." if chat["today"]["extra"] else ""
    used = f"{_used(chat, 'today', 'day')} today, {_used(chat, 'month', 'month')} this month"
    line(f"{chat['chat']}: {used}.{granted}{' The quota is still spent.' * chat['spent']}")


def _usage(result: Json) -> None:
    amounts = ("calls", "input", "cached", "output")
    for name, key in (("day", "items"), ("chat", "chats"), ("purpose", "purposes")):
        used = [one for one in result[key] if one["calls"]]
        if used:
            rows = [(one[name], *(one[amount] for amount in amounts), f"{one['cost']:.4f}") for one in used]
            table((name, *amounts, "cost"), rows)
            console.print()
    line(f"Since {result['items'][0]['day']}: {usage(result['total'])}")


def _runs(result: Json) -> None:
    rows = [
        (
            run["id"],
            clock(run["started"]),
            run["chat"],
            run["cause"],
            run["state"],
            usage(run),
            run["error"] or " / ".join(run["said"]),
        )
        for run in result["items"]
    ]
    table(("run", "time", "chat", "cause", "state", "tokens", "said"), rows)
    if not rows:
        line("No runs. `onebot-hub turns` says for each message why the agent did not wake.")
    if result["next_before"]:
        line(f"There is more: add --before {result['next_before']}", "dim")


def _run_detail(run: Json) -> None:
    line(
        f"Run {run['id']} in {run['chat']} at {clock(run['started'])}: "
        f"{run['cause']}, {run['state']}. {usage(run)}"
    )
    if run["error"]:
        line(run["error"], "red")
    console.print()
    table(
        ("call", "model", "ms", "tokens", "error"),
        [
            (call["purpose"], call["model"], call["took_ms"], usage(call), call["error"])
            for call in run["calls"]
        ],
    )
    _section("system", run["system"])
    if run["earlier_messages"]:
        _section(f"({run['earlier_messages']} messages of earlier runs)", "")
    for message in run["messages"]:
        content = message.get("content") or ""
        calls = [
            f"{call['function']['name']} {call['function']['arguments']}"
            for call in message.get("tool_calls") or ()
        ]
        _section(
            message["role"],
            "\n".join([content if isinstance(content, str) else dumps(content).decode(), *calls]),
        )


def _marks(item: Json) -> str:
    marks = [mark for mark in ("sensitive", "shareable") if item[mark]]
    return " ".join(
        [*marks, *item["tags"], *([f"until {clock(item['expires'])}"] if item["expires"] else [])]
    )


def _memory(result: Json) -> None:
    rows = [
        (
            one["id"],
            clock(one["updated"]),
            one["chat"],
            one["kind"],
            one["subject"],
            one["text"][:200],
            _marks(one),
        )
        for one in result["items"]
    ]
    table(("id", "time", "chat", "kind", "about", "text", "marks"), rows)
    if not rows:
        line("Nothing matches.", "dim")
    if result.get("next_before"):
        line(f"There is more: add --before {result['next_before']}", "dim")


def _memory_why(item: Json) -> None:
    _memory({"items": [item]})
    if item["kind"] == "topic":
        _section("whole", item["text"])
    console.print()
    table(
        ("chat", "sees it", "because"),
        [(one["chat"], "yes" if one["visible"] else "no", one["why"]) for one in item["chats"]],
    )
    sources = [f"#{one['message_id']} by {one['user']}" for one in item["sources"]]
    _section("source messages", ", ".join(sources) or "none")
    for old in reversed(item["earlier"]):
        _section(f"{clock(old['time'])}, by the {old['author']}", old["text"])


def _section(heading: str, text: str) -> None:
    console.print()
    line(heading, "bold")
    for row in text.strip().splitlines():
        line(f"  {row}")


SHOW: dict[str, Callable[[Json], None]] = {
    "agent": _agent,
    "runs": _runs,
    "memory": _memory,
    "memory_why": _memory_why,
    "memory_edit": lambda item: _memory({"items": [item]}),
    "memory_delete": lambda result: line(f"Item {result['id']} is deleted."),
    "forget": lambda result: line(
        f"{' or '.join(result['numbers'])} is forgotten: {result['records']} records are removed."
    ),
    "personas": _personas,
    **dict.fromkeys(("persona_add", "persona_edit"), lambda item: _personas({"items": [item]})),
    "persona_delete": lambda result: line(f"The persona {result['key']} is deleted."),
    "tasks": _tasks,
    **dict.fromkeys(("task_add", "task_edit"), lambda item: _tasks({"items": [item]})),
    "task_run": lambda result: line(f"Task {result['id']} has woken its chat."),
    "task_delete": lambda result: line(f"Task {result['id']} is deleted."),
    **dict.fromkeys(("quota_reset", "quota_grant"), _standing),
    "usage": _usage,
    "run_detail": _run_detail,
    "cancel": lambda result: line(f"Run {result['id']} is cancelled."),
}

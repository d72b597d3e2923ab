"""Prints the results of the agent's operations."""

from collections.abc import Sequence
from typing import cast

from agent.abilities.approval.spec import WaitingCalls
from agent.abilities.mcp_servers.spec import ServerList
from agent.abilities.reminders.spec import TaskInfo
from agent.core import operations
from agent.core.run_record import ModelCall, RunDetail, RunSummary
from hub.i18n import tr
from onebot_hub.cli.tables import clock, console, line, more_hint, section, table
from onebot_hub.terms import marked, term
from storage.encoding import display_json
from storage.translatable import msg

_NO_CHATS = msg(
    "The agent is in no chat: agent.groups and agent.privates are empty, or upstream is not up yet."
)


def usage(used: RunSummary | ModelCall | operations.UsageTotal) -> str:
    """Return the tokens and the cost in a few words."""
    sent, cached, output = used["input"], used["cached"], used["output"]
    text = tr("{input} in ({cached} cached), {output} out", input=sent, cached=cached, output=output)
    return text + tr(", cost {cost:.4f}", cost=used["cost"]) if used["cost"] else text


def chats(*items: operations.AgentChat) -> None:
    rows = []
    for one in items:
        setup = one["model"], one["persona"], one["permission"]
        rows.append((one["chat"], term(one["mode"]), marked(one["state"]), *setup, *_quota_use(one)))
    table(msg("chat|mode|state|model|persona|permission|today|this month"), rows)


def overview(result: operations.AgentOverview) -> None:
    chats(*result["items"])
    if not result["items"]:
        line(_NO_CHATS)
    if result["tasks"]:
        console.print()
        tasks(cast(list[TaskInfo], result["tasks"]))  # the agent's core cannot name an ability's type
    if result["problem"]:
        line(result["problem"], "yellow")


def quota(chat: operations.QuotaStanding) -> None:
    today, month = _quota_use(chat)
    text = tr("{chat}: {today} today, {month} this month.", chat=chat["chat"], today=today, month=month)
    if extra := chat["today"]["extra"]:
        text += tr(" Granted on top today: {amount:.10g}.", amount=extra)
    line(text + tr(" The quota is still spent.") if chat["spent"] else text)


def _quota_use(chat: operations.ChatQuota) -> tuple[str, str]:
    """Return what a chat has used today and this month, each against its limits."""
    limits = chat["quota"]
    return (
        _against(chat["today"], limits["tokens_per_day"], limits["cost_per_day"]),
        _against(chat["month"], limits["tokens_per_month"], limits["cost_per_month"]),
    )


def _against(used: operations.QuotaUse, max_tokens: int, max_cost: float) -> str:
    """Return the tokens and the cost that were used, each with its limit if it has one."""
    count = f"{used['tokens']:.0f}" + (f"/{max_tokens}" if max_tokens else "")
    text = tr("{count} tokens", count=count)
    if max_cost or used["cost"]:
        text += f", {used['cost']:.4f}" + (f"/{max_cost:g}" if max_cost else "")
    return text + tr(" (+{amount:.10g} granted)", amount=used["extra"]) if used["extra"] else text


def tasks(items: list[TaskInfo]) -> None:
    rows = []
    for task in items:
        state = "" if task["state"] == "waiting" else task["state"]
        result = ": ".join(term(word) for word in (state, task["last_result"]) if word)
        time = clock(task["next_run"] or task["due"] or task["last_run"])
        rows.append((task["id"], task["chat"], task["when"], time, result, task["title"] or task["prompt"]))
    table(msg("task|chat|when|time|last result|title"), rows)
    if not rows:
        line(tr("There are no tasks."), "dim")


def personas(items: list[operations.PersonaItem], problem: str = "") -> None:
    rows = []
    for one in items:
        key = tr("{key} (default)", key=one["key"]) if one["default"] else one["key"]
        rows.append((key, one["name"], one["role"], one["style"], " ".join(one["chats"])))
    table(msg("key|name|role|style|used in"), rows)
    if problem:
        line(problem, "yellow")


def usage_report(report: operations.UsageReport) -> None:
    _usage_table(msg("day|calls|input|cached|output|cost"), [(one["day"], one) for one in report["items"]])
    _usage_table(msg("chat|calls|input|cached|output|cost"), [(one["chat"], one) for one in report["chats"]])
    purposes = [(term(one["purpose"]), one) for one in report["purposes"]]
    _usage_table(msg("purpose|calls|input|cached|output|cost"), purposes)
    line(tr("Since {day}: {usage}", day=report["items"][0]["day"], usage=usage(report["total"])))


def _usage_table(headings: str, totals: Sequence[tuple[str, operations.UsageTotal]]) -> None:
    rows = [
        (name, used["calls"], used["input"], used["cached"], used["output"], f"{used['cost']:.4f}")
        for name, used in totals
        if used["calls"]
    ]
    if rows:
        table(headings, rows)
        console.print()


def runs(page: operations.RunPage) -> None:
    rows = []
    for run in page["items"]:
        said, time = run["error"] or " / ".join(run["said"]), clock(run["started"])
        rows.append(
            (run["id"], time, run["chat"], term(run["cause"]), marked(run["state"]), usage(run), said)
        )
    table(msg("run|time|chat|cause|state|tokens|said"), rows)
    if not rows:
        line(tr("No runs. `onebot-hub history turns` says for each message why the agent did not wake."))
    if page["next_before"]:
        line(more_hint(page["next_before"]), "dim")


def run_detail(run: RunDetail) -> None:
    cause, state = term(run["cause"]), term(run["state"])
    head = tr("Run {id} in {chat} at {time}", id=run["id"], chat=run["chat"], time=clock(run["started"]))
    line(f"{head}: {cause}, {state}. {usage(run)}")
    if run["error"]:
        line(run["error"], "red")
    console.print()
    rows = [
        (term(one["purpose"]), one["model"], one["took_ms"], usage(one), one["error"]) for one in run["calls"]
    ]
    table(msg("call|model|ms|tokens|error"), rows)
    section(term("system"), run["system"])
    if run["earlier_messages"]:
        section(tr("({count} messages of earlier runs)", count=run["earlier_messages"]), "")
    for message in run["messages"]:  # as the provider takes them, so they have no type of the hub's
        content = message.get("content") or ""
        calls = [
            f"{call['function']['name']} {call['function']['arguments']}"
            for call in message.get("tool_calls") or ()
        ]
        text = content if isinstance(content, str) else display_json(content)
        section(term(message["role"]), "\n".join([text, *calls]))


def waiting_calls(result: WaitingCalls) -> None:
    for one in result["items"]:
        askers = ", ".join(one["askers"])
        who = tr("run {run} in {chat}, for {askers}", run=one["run"], chat=one["chat"], askers=askers)
        line(tr("{code}: {who}, until {time}", code=one["code"], who=who, time=clock(one["expires"])), "bold")
        line(f"  {one['call']}")
    if result["items"]:
        line(tr("Answer with `onebot-hub agent approve CODE` or `agent deny CODE`."), "dim")
    else:
        line(tr("No call is waiting."), "dim")


def servers(result: ServerList) -> None:
    for server in result["items"]:
        line(f"{server['name']}: {term(server['state'])}", "bold")
        if server["problem"]:
            line(server["problem"], "yellow")
        rows = []
        for tool in server["tools"]:
            approval = tr("needed") if tool["needs_approval"] else ""
            rows.append((tool["name"], tool["offered_as"] or tr("(not offered)"), approval))
        table(msg("tool|offered as|approval"), rows)
    if not result["items"]:
        line(tr("No MCP server is in use: that needs an [mcp.NAME] table, and a chat for the agent."))

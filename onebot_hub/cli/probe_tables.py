"""Prints the result of a probe or a prediction."""

from hub.onebot.codec import Json
from onebot_hub.cli.tables import console, line, table
from probes.suites.running import describe_post


def show_probe(result: Json) -> None:
    if "links" in result:
        _prediction(result)
        return
    is_conversation = any(row["step"] for row in result["responses"])
    rows = []
    for bot in result["bots"]:
        own = [response for response in result["responses"] if response["bot"] == bot["bot"]]
        for response in own:
            step = f"{response['step'] + 1}. " if is_conversation else ""
            after = f"{response['latency_ms']:.0f} ms"
            rows.append((bot["bot"], after, response["action"], step + _text(response, bot["chat"])))
        if bot["skipped"]:
            rows.append((bot["bot"], "", "", f"(skipped: {bot['skipped']})"))
        elif not own:
            has_posted = any(row["bot"] == bot["bot"] for row in result["posted"])
            rows.append((bot["bot"], "", "", "(nothing captured)" if has_posted else "(silent)"))
    rows += [
        (old["bot"], f"{old['latency_ms']:.0f} ms", old["action"], f"(before) {old['text']}")
        for old in result.get("previous", ())
    ]
    table(("bot", "after", "action", "text"), rows)
    console.print()
    for row in result["posted"]:
        line(describe_post(row), "red")
    if not result["posted"]:
        line("Nothing was posted.")
    is_mixed = len({bot["isolation"] for bot in result["bots"]}) > 1
    each = ", ".join(f"{bot['isolation']} for {bot['bot']}" for bot in result["bots"])
    line(f"Isolation: {each if is_mixed else result['isolation']}", "dim")
    for caveat in result["caveats"]:
        line(f"- {caveat}", "dim")


def _text(response: Json, own_chat: str) -> str:
    elsewhere = f"(to {response['chat']}) " if response["chat"] not in ("", own_chat) else ""
    outcome = ": ".join(filter(None, (response["status"], response["reason"])))
    trouble = "" if response["status"] in ("captured", "ok") else f"  <{outcome}>"
    return f"{elsewhere}{response['text']}{trouble}"


def _prediction(result: Json) -> None:
    table(
        ("link", "reached", "why not"),
        [(k["link"], "yes" if k["reaches"] else "no", k["why"]) for k in result["links"]],
    )
    console.print()
    table(
        ("bot", "command", "source", "evidence"),
        [
            (a["bot"], a["command"], a["source"], a["evidence"] + " (not reached)" * (not a["reached"]))
            for a in result["answers"]
        ],
    )
    if not result["answers"]:
        line("No known command matches.")
    for problem in result["problems"]:
        line(problem, "yellow")

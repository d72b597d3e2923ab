"""Prints the result of a probe or a prediction, and the commands that bots are known to answer."""

from hub.i18n import tr, translate
from onebot_hub.cli.tables import Row, aside, console, line, outcome, table, yes_or_no
from onebot_hub.terms import marked, term
from probes.catalog import Capabilities, ProbeResponse, ProbeResult
from probes.suites.running import describe_post
from storage.translatable import msg


def show_probe(result: ProbeResult) -> None:
    if "links" in result:
        _show_prediction(result)
        return
    is_conversation = any(row["step"] for row in result["responses"])
    rows: list[Row] = []
    for bot in result["bots"]:
        own = [response for response in result["responses"] if response["bot"] == bot["bot"]]
        for response in own:
            step = f"{response['step'] + 1}. " if is_conversation else ""
            after = f"{response['latency_ms']:.0f} ms"
            rows.append((bot["bot"], after, response["action"], step + _text(response, bot["chat"])))
        if bot["skipped"]:
            rows.append((bot["bot"], "", "", tr("(skipped: {reason})", reason=bot["skipped"])))
        elif not own:
            has_posted = any(row["bot"] == bot["bot"] for row in result["posted"])
            rows.append((bot["bot"], "", "", tr("(nothing captured)") if has_posted else tr("(silent)")))
    rows += [
        (old["bot"], f"{old['latency_ms']:.0f} ms", old["action"], tr("(before) {text}", text=old["text"]))
        for old in result.get("previous", ())
    ]
    table(msg("bot|after|action|text"), rows)
    console.print()
    for row in result["posted"]:
        line(describe_post(row), "red")
    if not result["posted"]:
        line(tr("Nothing was posted."))
    is_mixed = len({bot["isolation"] for bot in result["bots"]}) > 1
    each = ", ".join(
        tr("{isolation} for {bot}", isolation=one["isolation"], bot=one["bot"]) for one in result["bots"]
    )
    line(tr("Isolation: {kinds}", kinds=each if is_mixed else result["isolation"]), "dim")
    for caveat in result["caveats"]:
        line(f"- {translate(caveat)}", "dim")


def _text(response: ProbeResponse, own_chat: str) -> str:
    elsewhere = tr("(to {chat}) ", chat=response["chat"]) if response["chat"] not in ("", own_chat) else ""
    text = elsewhere + response["text"]
    if response["status"] in ("captured", "ok"):
        return text
    return text + outcome(response["status"], response["reason"])


def _show_prediction(result: ProbeResult) -> None:
    links = [(one["link"], yes_or_no(one["reaches"]), one["why"]) for one in result["links"]]
    table(msg("link|reached|why not"), links)
    console.print()
    rows = []
    for one in result["answers"]:
        why = one["evidence"] if one["reached"] else tr("{evidence} (not reached)", evidence=one["evidence"])
        rows.append((one["bot"], one["command"], term(one["source"]), why))
    table(msg("bot|command|source|evidence"), rows)
    if not rows:
        line(tr("No known command matches."))
    for problem in result["problems"]:
        line(problem, "yellow")


def show_capabilities(result: Capabilities) -> None:
    rows = []
    for item in result["items"]:
        examples = [f"{one['message']} → {one['answer']}" for one in item["examples"][-1:]]
        about = ". ".join(filter(None, (item["description"], *examples)))
        answered = f"{item['hits']}/{item['seen']}"
        rows.append(
            (item["bot"], item["command"], marked(item["state"]), answered, item["latency_ms"], about)
        )
    table(msg("bot|command|state|answered|ms|example"), rows)
    if not rows:
        aside(tr("Nothing is learned yet: commands come from real turns and from probes."))
    for shared in result["collisions"]:
        bots = tr(" and ").join(shared["bots"])
        line(tr("Collision: {bots} answer {command}", bots=bots, command=shared["command"]), "yellow")

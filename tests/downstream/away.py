"""Steps that the tests of held events share."""

from onebot_hub.config import Config
from tests.fates import taken_in
from tests.rig import group_message, until


async def push(rig, *events):
    wanted = taken_in(rig) + len(events)
    await rig.qq.push(*(group_message(one) if isinstance(one, str) else one for one in events))
    await until(lambda: taken_in(rig) == wanted)


async def start_without_bots(rig, link="bot", **keys):
    await rig.start_hub(**keys)
    rig.qq = await rig.connect_upstream()
    await until(lambda: rig.hub.relay.link(link).problem or rig.hub.relay.link(link).state == "listening")


async def reload(rig, bot=None, **keys):
    """Apply the config again with `keys` changed: on the bot's links, or else at the top."""
    for table in bot.links if bot else [rig.document]:
        table.update(keys)
    await rig.hub.apply(Config.model_validate(rig.document))


async def endings(rig, link="bot"):
    """For each event whose fate was `held`, the reasons of its notes, with `sent` for `caught_up`."""
    raw = await rig.ledger("raw")
    held = {line["seq"]: [] for line in raw if link in line.get("to", {}).get("held", ())}
    for line in raw:
        if line["kind"] in ("note.caught_up", "note.dropped") and line["link"] == link:
            for seq in held.keys() & line["seqs"]:
                held[seq].append(line.get("reason", "sent"))
    return list(held.values())

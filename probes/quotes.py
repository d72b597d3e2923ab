"""A probe quotes a copy of a real message, so that a plugin cannot recall or pin the message itself."""

from hub.action import Origin
from hub.onebot.codec import as_object
from hub.onebot.ids import as_id, wire_id
from hub.onebot.message import parse_cq, quoted, segment, segments_of, text_segment, to_cq
from hub.relay.account import Account
from probes.catalog import Step
from probes.scene import ProbeScene


async def with_copied_quote(account: Account, scene: ProbeScene, step: Step) -> Step:
    """Return the step with its quote pointing at a made-up copy of the quoted message."""
    segments = parse_cq(step.text)
    original = quoted(segments)
    if not original or (account.made_up.get(original) or {}).get("probe"):
        return step
    origin = Origin("hub", "hub", probe_only=True)
    reply = await account.gate.call(origin, "get_msg", {"message_id": wire_id(original)})
    message = as_object(reply.get("data"))
    sender = as_object(message.get("sender"))
    copy = account.made_up.add(
        account.self_id,
        probe=True,
        chat=scene.with_stand_ins().chat,
        # A quote of the account's own message counts as a mention of it.
        user=as_id(sender.get("user_id")) or scene.with_stand_ins().user,
        name=str(sender.get("nickname") or scene.name),
        segments=segments_of(message.get("message")) or [text_segment("…")],
    )
    rest = [item for item in segments if item["type"] != "reply"]
    return step.model_copy(update={"text": to_cq([segment("reply", id=str(copy["message_id"])), *rest])})

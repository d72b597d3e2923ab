"""An incoming message's text, tags and attachments as segments."""

import base64
import re

from hub.onebot.codec import Json, as_object, loads_object
from hub.onebot.message import Segment, mentioned, segment, text_segment
from hub.upstreams.official.directory import Directory
from hub.upstreams.official.values import as_count, as_handle, as_objects, as_text

_TAG = re.compile(
    r"(?P<all><@all>|<qqbot-at-everyone\s*/>)"
    r"|<@!?(?P<user>\w{1,64})>"
    r'|<qqbot-at-user id="(?P<new_user>\w{1,64})"\s*/>'
    r'|<faceType=(?P<face_type>\d{1,4}),faceId="(?P<face>[^"<>]{0,64})",ext="(?P<ext>[^"<>]{0,4096})">',
    re.ASCII,
)
_OPENID = re.compile(r"[0-9A-F]{32}")
_BUILT_IN_FACES = ("1", "3")
"""3 is their animated form."""
_RECORDS = (101, 102)
_SPACES = " \xa0"


def openid_of(profile: Json) -> str:
    return as_handle(profile.get("member_openid") or profile.get("user_openid") or profile.get("id"))


class ContentReader:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory

    def read(self, body: Json, group: str = "", addressed: bool = False) -> list[Segment]:
        """Return a message's segments. With `addressed` the bot was mentioned, even if no tag shows it."""
        mentions = self._mentions(body, group)
        own = self._directory.self_id
        content = as_text(body.get("content"))
        segments = self._text(content, mentions) + _card(as_object(body.get("ark_data")), content)
        segments = _without_repeats(segments, own)
        # A mention need not have its tag in the text.
        missing = [at for at in mentions.values() if at["data"]["qq"] not in (own, *mentioned(segments))]
        if (addressed or own in mentioned(list(mentions.values()))) and own not in mentioned(segments):
            segments.insert(0, segment("at", qq=own))
        if mentioned(segments[:1]) == [own] and segments[1:] and segments[1]["type"] == "text":
            text = segments[1]["data"]["text"].lstrip(_SPACES)
            segments[1:2] = [text_segment(text)] if text else []
        return segments + missing + [_media(item) for item in as_objects(body.get("attachments"))]

    def with_record(self, segments: list[Segment], body: Json) -> list[Segment]:
        """Add the messages of a chat record, a line each. `content` has a summary of them at most."""
        if segments and body.get("message_type") not in _RECORDS:
            return segments
        segments, todo = list(segments), as_objects(body.get("msg_elements"))[::-1]
        while todo:
            element = todo.pop()
            todo += as_objects(element.get("msg_elements"))[::-1]
            if line := [_without_mention(item) for item in self.read(element)]:
                name = as_text(as_object(element.get("author")).get("username"))
                opening = ("\n" if segments else "") + (f"{name}: " if name else "")
                segments += [text_segment(opening), *line] if opening else line
        return _without_repeats(segments, self._directory.self_id)

    def _mentions(self, body: Json, group: str) -> dict[str, Segment]:
        """Return the `at` segments of the message's mentions, by openid."""
        found = {}
        for mention in as_objects(body.get("mentions")):
            openid = openid_of(mention)
            if mention.get("scope") == "all":  # first, because it has `is_you` too
                found["all"] = segment("at", qq="all")
            elif mention.get("is_you") is True:
                self._directory.met_self(mention, openid)
                found[openid] = segment("at", qq=self._directory.self_id)
            elif openid:
                self._directory.met(openid, mention, group)
                found[openid] = segment("at", qq=self._directory.number(openid))
                if name := as_text(mention.get("username")):
                    found[openid]["data"]["name"] = name
        return found

    def _text(self, content: str, mentions: dict[str, Segment]) -> list[Segment]:
        segments, start = [], 0
        for tag in _TAG.finditer(content):
            if (meant := self._tag(tag, mentions)) is not None:
                segments += _plain(content[start : tag.start()]) + meant
                start = tag.end()
        return segments + _plain(content[start:])

    def _tag(self, tag: re.Match[str], mentions: dict[str, Segment]) -> list[Segment] | None:
        """Return the segments for a tag, or None if it only looks like one."""
        if tag["all"]:
            return [segment("at", qq="all")]
        if tag["face_type"]:
            return _face(tag["face_type"], tag["face"], tag["ext"])
        openid = tag["user"] or tag["new_user"]
        if openid in mentions:
            return [mentions[openid]]
        if _OPENID.fullmatch(openid):  # anyone can type this, so it is not stored for ever
            return [segment("at", qq=self._directory.number(openid, remember=False))]
        return None


def _plain(text: str) -> list[Segment]:
    text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return [text_segment(text)] if text else []


def _without_repeats(segments: list[Segment], own: str) -> list[Segment]:
    """Join adjacent texts, and keep one mention of the bot: the platform sometimes doubles its tag."""
    kept: list[Segment] = []
    for item in segments:
        if mentioned([item]) != [own] or own not in mentioned(kept):
            if item["type"] == "text" and kept and kept[-1]["type"] == "text":
                item = text_segment(kept.pop()["data"]["text"] + item["data"]["text"])
            kept.append(item)
    return kept


def _face(kind: str, face: str, ext: str) -> list[Segment]:
    if kind in _BUILT_IN_FACES and face.isdecimal():
        return [segment("face", id=face)]
    try:
        name = as_text(loads_object(base64.b64decode(ext + "==")).get("text")).strip("[]/")
    except ValueError:
        name = ""
    # A sticker has no name, and its picture is among the attachments.
    return [text_segment(f"[{name}]")] if name else []


def _without_mention(item: Segment) -> Segment:
    """Turn a mention into text. Whoever passes a record on does not address those mentioned in it."""
    data = item["data"]
    return text_segment(f"@{data.get('name') or data['qq']} ") if item["type"] == "at" else item


def _card(card: Json, summary: str) -> list[Segment]:
    """Return the text of a card that its summary leaves out."""
    fields, text = as_object(card.get("fields")), summary
    for words in map(as_text, (card.get("prompt"), *map(fields.get, ("title", "desc", "jump_url")))):
        if words not in text:
            text += f" {words}" if text else words
    return _plain(text.removeprefix(summary))


def _media(attachment: Json) -> Segment:
    family = as_text(attachment.get("content_type")).partition("/")[0]
    kind = {"image": "image", "video": "video", "voice": "record", "audio": "record"}.get(family, "file")
    url = as_text(attachment.get("voice_wav_url") or attachment.get("url"))
    if url and not url.startswith(("http://", "https://")):
        url = f"https://{url.lstrip('/')}"
    name = as_text(attachment.get("filename"))
    data = {
        # The URL, so that a plugin can send `file` back as it can with other implementations.
        "file": name if kind == "file" else url,
        "url": url,
        "name" if kind == "file" else "filename": name,
        "file_size": str(as_count(attachment.get("size")) or ""),
        "text": as_text(attachment.get("asr_refer_text")),
    }
    return segment(kind, **{key: value for key, value in data.items() if value or key == "file"})

"""Reads the text of a card. Anybody can forge one, so nothing that it names is fetched."""

import html
import re

from agent.providers.arguments import decoded
from hub.onebot.codec import as_list, as_object
from hub.onebot.message import Segment, value_text
from storage.secrets import SECRETS

CARDS = ("json", "xml", "share", "music", "location")
MAX_SOURCE_CHARS = 65_536
MAX_FIELD_CHARS = 300
MAX_CHARS = 900

_WORDS = ("tag", "source", "title", "name", "nickname", "desc", "content", "text", "summary", "address")
_LINKS = ("qqdocurl", "jumpUrl", "url")
_XML_FIELD = re.compile(r"<(?:title|summary)[^<>]{0,200}>(?:<!\[CDATA\[)?([^<]{1,300}?)(?:\]\]>)?<")
_XML_LINK = re.compile(r'\burl="([^"]{1,300})"')


def read_card(item: Segment) -> str:
    data = item["data"]
    source = value_text(data.get("data"))[:MAX_SOURCE_CHARS]
    if item["type"] == "xml":
        fields = list(map(html.unescape, [*_XML_FIELD.findall(source), *_XML_LINK.findall(source)[:1]]))
    elif item["type"] == "json":
        parts = as_object(as_object(decoded(source)).get("meta")).values()
        fields = [field for part in parts for field in _fields(part)]
    else:
        fields = _fields(data)
    kept = dict.fromkeys(SECRETS.mask(field.strip())[:MAX_FIELD_CHARS] for field in fields if field.strip())
    return " | ".join(kept)[:MAX_CHARS]


def _fields(part: object) -> list[str]:
    fields = as_object(part)
    found = [fields.get(key) for key in _WORDS]
    found += [as_object(one).get("text") for one in as_list(fields.get("news"))]  # a bundle's previews
    found.append(next((fields[key] for key in _LINKS if fields.get(key)), None))
    return [field for field in found if isinstance(field, str)]

"""Finds the texts and the files in an action, wherever they are, and makes a copy with other ones.

Nothing is changed in place. Each function returns the very object that it was given if no edit changed it.
"""

from collections.abc import Callable, Mapping
from typing import Any

from hub.onebot.classes import FORWARD_SENDS, MESSAGE_SENDS, UPLOADS, only_reads
from hub.onebot.codec import Json, as_flag
from hub.onebot.message import Segment, plain_text, segments_of, to_cq
from hub.onebot.paths import FilePath
from hub.onebot.requests import Request

EditMessage = Callable[[list[Segment], bool], list[Segment]]
"""Takes a message's segments, and whether it is inside a forward. Returns those that take their place."""

EditText = Callable[[str], str]

EditFile = Callable[[str, bool], str]
"""Takes a file's address, and whether `base64://` may stand there. Returns the address to use."""

_COVER = ("source", "summary", "prompt")
"""What the card of a forward shows, beside its `news`."""
_TEXT_PARAMS: Mapping[str, tuple[str, ...]] = {
    **dict.fromkeys(MESSAGE_SENDS | FORWARD_SENDS, _COVER),
    **dict.fromkeys(UPLOADS, ("name",)),
    **dict.fromkeys(("_send_group_notice", "send_qzone_msg", "do_group_album_comment"), ("content",)),
    **dict.fromkeys(("send_group_ai_record", "get_ai_record"), ("text",)),
    "send_online_file": ("file_name",),
    **dict.fromkeys(("create_group_file_folder", "send_online_folder"), ("name", "folder_name")),
    **dict.fromkeys(("create_group_album", "create_flash_task"), ("name", "desc")),
    "rename_group_file": ("new_name",),
    "set_group_card": ("card",),
    "set_group_name": ("group_name",),
    "set_group_special_title": ("special_title",),
    "set_group_add_request": ("reason",),
    "set_qq_profile": ("nickname", "personal_note"),
    "set_self_longnick": ("longNick",),
    "set_diy_online_status": ("wording",),
}
_TEXT_FIELDS: Mapping[str, tuple[str, ...]] = {
    "node": ("nickname", "name", *_COVER),
    "markdown": ("content",),
    **dict.fromkeys(("tts", "reply"), ("text",)),  # go-cqhttp lets a quote have any text
    **dict.fromkeys(("image", "mface"), ("summary",)),
    **dict.fromkeys(("at", "file"), ("name",)),
    **dict.fromkeys(("share", "music", "location"), ("title", "content", "singer")),
}

_FILE_PARAMS: Mapping[str, tuple[str, ...]] = {
    **dict.fromkeys(UPLOADS, ("file",)),
    **dict.fromkeys(("set_qq_avatar", "set_group_portrait", "upload_image_to_qun_album"), ("file",)),
    **dict.fromkeys(("upload_image", "scan_qrcode"), ("file",)),
    **dict.fromkeys(("ocr_image", ".ocr_image", "_send_group_notice"), ("image",)),
    "send_qzone_msg": ("images",),
    "upload_group_album": ("files",),
    "download_file": ("url",),
}
_PATH_PARAMS: Mapping[str, tuple[str, ...]] = {
    "add_custom_face": ("file",),
    "send_online_file": ("file_path",),
    "send_online_folder": ("folder_path",),
    "create_flash_task": ("files", "thumb_path"),
    "upload_flash_file": ("paths",),
}
"""These take nothing but a path on the implementation's machine."""
_MEDIA = frozenset({"image", "record", "video", "file", "cardimage"})


def parsed_params(request: Request) -> Json:
    """Return the parameters with a string message as segments. Each edit would else parse its base64 anew."""
    is_string = request.verb in MESSAGE_SENDS and type(request.params.get("message")) is str
    return request.params | {"message": request.segments} if is_string else request.params


def in_form_of(request: Request, edited: Json) -> Json:
    """Return what an edit has made of `parsed_params`, with the message in the request's own form."""
    if parsed_params(request) is request.params:
        return edited
    if (segments := edited["message"]) is request.segments:
        return edited | {"message": request.params["message"]}
    return edited | {"message": _as_string(segments, as_flag(request.params.get("auto_escape")))}


def edit_messages(verb: str, params: Json, edit: EditMessage) -> Json:
    """Pass each message of an action through `edit`, those inside a forward first. Each keeps its form."""
    if only_reads(verb):
        return params
    is_literal = as_flag(params.get("auto_escape"))
    return _edit_keys(params, ("message", "messages"), lambda one: _edit_message(one, edit, is_literal))


def edit_labels(verb: str, params: Json, edit: EditText) -> Json:
    """Pass through `edit` each text that people will see, except for text segments and cards."""

    def edit_in(fields: Json, keys: tuple[str, ...]) -> Json:
        fields = _edit_keys(fields, keys, lambda value: _edit_strings(value, edit))
        return _edit_keys(fields, ("news",), edit_news) if keys else fields

    def edit_news(news: Any) -> Any:
        return _edit_each(news, lambda one: edit_in(one, ("text",))) if type(news) is list else news

    def edit_segment(item: Segment) -> Segment:
        return _with_data(item, edit_in(item["data"], _TEXT_FIELDS.get(item["type"], ())))

    params = edit_in(params, _TEXT_PARAMS.get(verb, ()))
    return edit_messages(verb, params, lambda segments, _: _edit_each(segments, edit_segment))


def edit_files(verb: str, params: Json, edit: EditFile) -> Json:
    """Pass the address of each file through `edit`. A file that loses its name by that is given it."""

    def edit_in(fields: Json, keys: tuple[str, ...], may_inline: bool = True) -> Json:
        return _edit_keys(fields, keys, lambda value: _edit_strings(value, lambda one: edit(one, may_inline)))

    def edit_segment(item: Segment) -> Segment:
        if item["type"] not in _MEDIA:
            return item
        data = item["data"]
        # NapCat looks at `path` last, and a message that a bot sends on has the implementation's own there.
        main = ("url", "file") if data.get("url") or data.get("file") else ("path",)
        edited = edit_in(data, (*main, "thumb", "cover"))
        return _with_data(item, _named(data, edited, main) if item["type"] == "file" else edited)

    edited = edit_in(params, keys := _FILE_PARAMS.get(verb, ()))
    if verb in UPLOADS or verb == "download_file":
        edited = _named(params, edited, keys)
    edited = edit_in(edited, _PATH_PARAMS.get(verb, ()), may_inline=False)
    return edit_messages(verb, edited, lambda segments, _: _edit_each(segments, edit_segment))


def _edit_message(message: Any, edit: EditMessage, is_literal: bool = False, is_inner: bool = False) -> Any:
    def edit_node(item: Segment) -> Segment:
        if item["type"] != "node":
            return item
        inner = _edit_keys(
            item["data"], ("content", "message"), lambda one: _edit_message(one, edit, False, True)
        )
        return _with_data(item, inner)

    segments = segments_of(message, is_literal)
    edited = edit(_edit_each(segments, edit_node), is_inner) if segments else segments
    if edited == segments:
        return message
    return _as_string(edited, is_literal) if type(message) is str else edited


def _as_string(segments: list[Segment], is_literal: bool) -> str:
    return plain_text(segments) if is_literal else to_cq(segments)


def _edit_keys(fields: Json, keys: tuple[str, ...], edit: Callable[[Any], Any]) -> Json:
    changes = {key: new for key in keys if key in fields and (new := edit(fields[key])) is not fields[key]}
    return fields | changes if changes else fields


def _edit_each(items: list[Any], edit: Callable[[Json], Json]) -> list[Any]:
    edited = [edit(item) if type(item) is dict else item for item in items]
    return items if all(new is old for new, old in zip(edited, items, strict=True)) else edited


def _edit_strings(value: Any, edit: EditText) -> Any:
    """Edit a string, or each string of a list."""
    if type(value) is list:
        edited: Any = [edit(one) if type(one) is str else one for one in value]
    else:
        edited = edit(value) if type(value) is str else value
    return value if edited == value else edited


def _with_data(item: Segment, data: Json) -> Segment:
    return item if data is item["data"] else item | {"data": data}


def _named(before: Json, after: Json, keys: tuple[str, ...]) -> Json:
    for key in keys:
        is_inlined = after.get(key) is not before.get(key) and str(after[key]).startswith("base64://")
        if is_inlined and not after.get("name") and (path := FilePath.parse(before[key])):
            return after | {"name": path.name}
    return after

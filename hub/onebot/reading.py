"""Messages and notices as a person would see them in QQ."""

import html
import re
from collections.abc import Callable
from typing import Any

from hub.onebot.codec import Json, MalformedError, as_list, as_object, loads
from hub.onebot.faces import FACE_NAMES
from hub.onebot.ids import as_id
from hub.onebot.message import Segment, segments_of, value_text

Namer = Callable[[str], str]
"""A user's name by id; the id itself when the name is not known."""

_MAX_CARD = 65536
_LABELS = {
    "record": "语音",
    "video": "视频",
    "shake": "窗口抖动",
    "poke": "戳一戳",
    "keyboard": "按钮",
    "miniapp": "小程序",
    "flashtransfer": "闪传",
    "longmsg": "长消息",
    "anonymous": "匿名",
    "redbag": "红包",
}
_LABELS_WITH_DETAIL = {
    "file": ("文件", "name", "file_name", "file"),
    "onlinefile": ("文件", "fileName"),
    "share": ("卡片", "title"),
    "music": ("音乐", "title"),
    "location": ("位置", "title"),
    "contact": ("名片", "id"),
    "dice": ("骰子", "result", "value"),
    "rps": ("猜拳", "result", "value"),
}
_XML_TITLE = re.compile(r"<title[^<>]{0,200}>([^<]{1,200})<")
_XML_BRIEF = re.compile(r'brief="([^"]{1,200})"')

_NOTICES = {
    "notice.group_upload": "{user_id} 上传了文件 {file}",
    "notice.offline_file": "{user_id} 发来了文件 {file}",
    "notice.group_admin.set": "{user_id} 成为了管理员",
    "notice.group_admin.unset": "{user_id} 不再是管理员",
    "notice.group_increase": "{user_id} 加入了群聊",
    "notice.group_decrease": "{user_id} 退出了群聊",
    "notice.group_decrease.kick": "{user_id} 被 {operator_id} 移出了群聊",
    "notice.group_decrease.kick_me": "本账号被 {operator_id} 移出了群聊",
    "notice.group_decrease.disband": "群聊已解散",
    "notice.group_dismiss": "群聊已解散",
    "notice.group_ban.ban": "{user_id} 被 {operator_id} 禁言 {duration} 秒",
    "notice.group_ban.lift_ban": "{user_id} 被 {operator_id} 解除了禁言",
    "notice.group_ban.ban.everyone": "{operator_id} 开启了全员禁言",
    "notice.group_ban.lift_ban.everyone": "{operator_id} 关闭了全员禁言",
    "notice.group_recall": "{operator_id} 撤回了消息 {message_id}",
    "notice.friend_recall": "{user_id} 撤回了消息 {message_id}",
    "notice.friend_add": "{user_id} 成为了好友",
    "notice.group_card": "{user_id} 把群名片改为 {card_new}",
    "notice.group_name_change": "群名改为 {name}",
    "notice.essence.add": "{operator_id} 把消息 {message_id} 设为精华",
    "notice.essence.delete": "{operator_id} 把消息 {message_id} 移出精华",
    "notice.group_msg_emoji_like": "{user_id} 回应了消息 {message_id}",
    "notice.reaction": "{operator_id} 回应了消息 {message_id}",
    "notice.notify.poke": "{user_id} 戳了戳 {target_id}",
    "notice.notify.poke_recall": "{user_id} 撤回了戳一戳",
    "notice.notify.title": "{user_id} 获得了头衔 {title}",
    "notice.notify.honor": "{user_id} 获得了荣誉 {honor_type}",
    "notice.notify.lucky_king": "{target_id} 是 {user_id} 的红包的运气王",
    "notice.notify.group_name": "{user_id} 把群名改为 {name_new}",
    "notice.notify.input_status": "{user_id} 正在输入",
    "notice.notify.profile_like": "{operator_id} 赞了本账号 {times} 次",
    "notice.bot_offline": "本账号已下线：{message}",
    "notice.bot_online": "本账号已上线",
    "request.friend": "{user_id} 请求加为好友：{comment}",
    "request.group.add": "{user_id} 申请入群：{comment}",
    "request.group.invite": "{user_id} 邀请本账号入群",
}
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def read_segments(segments: list[Segment], name_of: Namer = str) -> str:
    parts = []
    for item in segments:
        kind, data = item["type"], item["data"]
        if kind == "text":
            parts.append(value_text(data.get("text")))
        elif kind != "node":
            parts.append(_read(kind, data, name_of))
    if len(parts) < len(segments):
        parts.append(_read_bundle([item["data"] for item in segments if item["type"] == "node"]))
    return "".join(parts)


def read_notice(kind: str, body: Json, name_of: Namer = str) -> str:
    """Return the text for an event that is no message. An unknown kind is shown by its name."""
    known = kind if as_id(body.get("user_id")) else f"{kind}.everyone"
    while known and known not in _NOTICES:
        known = known.rpartition(".")[0]

    def fill(placeholder: re.Match[str]) -> str:
        key = placeholder[1]
        if key in ("user_id", "operator_id", "target_id"):
            return name_of(as_id(body.get(key)))
        return _short(as_object(body.get(key)).get("name") if key == "file" else body.get(key))

    return _PLACEHOLDER.sub(fill, _NOTICES[known]) if known else f"[{kind}]"


def _read(kind: str, data: Json, name_of: Namer) -> str:
    match kind:
        case "at":
            user = as_id(data.get("qq"))
            name = "全体成员" if user == "all" else _short(data.get("name")).lstrip("@") or name_of(user)
            return f"@{name}"
        case "face":
            name = _short(as_object(data.get("raw")).get("faceText")).strip("/[]")
            face = _short(data.get("id"))
            return _tag("表情", name or FACE_NAMES.get(face, face))
        case "image" if "emoji_id" not in data:
            return "[图片]"
        case "image" | "mface":
            return _tag("表情", _short(data.get("summary")).strip("[]"))
        case "reply":
            return _tag("回复", as_id(data.get("id")))
        case "forward":
            content = data.get("content")
            return _read_bundle(as_list(content))
        case "markdown":
            return value_text(data.get("content"))
        case "json":
            return _tag("卡片", _json_title(data.get("data")))
        case "xml":
            return _read_xml(value_text(data.get("data"))[:_MAX_CARD])
    if kind in _LABELS_WITH_DETAIL:
        label, *keys = _LABELS_WITH_DETAIL[kind]
        detail = next((_short(data[key]) for key in keys if data.get(key)), "")
        return _tag(label, "" if detail.startswith("base64://") else detail)
    return f"[{_LABELS.get(kind) or kind[:64]}]"


def _read_bundle(nodes: list[Any]) -> str:
    previews = []
    for node in map(as_object, nodes[:3]):
        content = segments_of(node.get("content") or node.get("message"))
        previews.append(read_segments([item for item in content if item["type"] not in ("node", "forward")]))
    shown = " / ".join(preview[:100] for preview in previews if preview)
    return _tag("合并转发", f"{len(nodes)} 条 {shown}".strip() if nodes else "")


def _read_xml(document: str) -> str:
    if 'serviceID="6"' in document:
        return "[红包]"
    title = _XML_TITLE.search(document) or _XML_BRIEF.search(document)
    return _tag("卡片", html.unescape(title[1]) if title else "")


def _json_title(document: Any) -> str:
    if isinstance(document, str):
        try:
            document = loads(document[:_MAX_CARD].encode(errors="replace"))
        except MalformedError:
            return ""
    card = as_object(document)
    # The prompt is the line that QQ itself shows for the card in the chat list.
    titles = [as_object(part).get("title") for part in as_object(card.get("meta")).values()]
    return next((_short(title) for title in (card.get("prompt"), *titles) if title), "")


def _tag(label: str, detail: str) -> str:
    return f"[{label}：{detail}]" if detail else f"[{label}]"


def _short(value: Any) -> str:
    return value_text(value)[:200]

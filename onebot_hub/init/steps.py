"""What `init` tells the user to do next."""

from hub.i18n import tr, translate
from hub.terminal import printable
from onebot_hub.config import Config
from onebot_hub.init.wiring import RECONNECT_MS, Wiring


def from_nothing(config: Config, option: str) -> str:
    """Return the steps for a user who gave no files. `option` is the `--config` that commands need."""
    upstream, bot = config.upstream[0], config.downstream[0]
    return _text(
        "1. " + tr("NapCat: WebUI > 网络配置 (Network) > 新建 (New) > Websocket客户端 (WebSocket client)"),
        "     " + tr("启用 (Enable)        on"),
        f"     URL                  {upstream.url}",
        f"     Token                {upstream.token}",
        "     " + tr("消息格式 (Format)    Array"),
        "     " + tr("重连间隔 (Reconnect) {ms}", ms=RECONNECT_MS),
        "   "
        + tr(
            "Switch off the entry that points NapCat straight at NoneBot: NoneBot takes one "
            "connection per account."
        ),
        "",
        "2. "
        + tr(
            "A NoneBot that already runs needs no change: copy the URL and token of that old "
            "entry into the\n   [[downstream]] table of the file."
        ),
        "",
        "   " + tr("A new NoneBot: put these in its .env (or .env.prod)"),
        "     DRIVER=~fastapi",
        f"     HOST={bot.address.host}",
        f"     PORT={bot.address.port}",
        f"     ONEBOT_ACCESS_TOKEN={bot.token}",
        "   " + tr("Keep your own DRIVER if it already has ~fastapi or ~quart."),
        "",
        "3. " + tr("Start the hub"),
        f"     onebot-hub run{option}",
    )


def one_change(wiring: Wiring, option: str) -> str:
    """Return the steps that put the hub between two programs, the way back, and the notes."""
    return _text(
        "1. " + tr("Start the hub"),
        f"     onebot-hub run{option}",
        "",
        "2. " + tr("Change this one entry"),
        "   " + printable(translate(wiring.place)),
        *(_replacement(field, old, new) for field, old, new in wiring.changes),
        "",
        "3. " + tr("Check it, in a second terminal"),
        f"     onebot-hub doctor{option}",
        "",
        tr("To undo it, change that back and stop the hub"),
        *(_replacement(field, new, old) for field, old, new in wiring.changes),
        *("\n" + printable(tr("Note: {note}", note=note)) for note in wiring.notes),
    )


def _text(*lines: str) -> str:
    return "".join(f"{line}\n" for line in lines)


def _replacement(field: str, old: str, new: str) -> str:
    """Return a field's change on two lines, so that a narrow terminal does not break what is to be copied."""
    old, new = (printable(value) or tr("(empty)") for value in (old, new))
    return f"     {translate(field):<5}  {old}\n        ->  {new}"

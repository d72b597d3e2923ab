"""What `init` tells the user to do next."""

from hub.terminal import printable
from onebot_hub.config import Config
from onebot_hub.init.wiring import RECONNECT_MS, Wiring

_FROM_NOTHING = """\
1. NapCat: WebUI > 网络配置 (Network) > 新建 (New) > Websocket客户端 (WebSocket client)
     启用 (Enable)        on
     URL                  {upstream.url}
     Token                {upstream.token}
     消息格式 (Format)    Array
     重连间隔 (Reconnect) {interval}
   Switch off the entry that points NapCat straight at NoneBot: NoneBot takes one connection per account.
   请关闭原来直连 NoneBot 的那一条：同一账号 NoneBot 只接受一个连接。

2. A NoneBot that already runs needs no change: copy the URL and token of that old entry into the
   [[downstream]] table of the file.
   已在运行的 NoneBot 不用改：把原来那一条的 URL 和 Token 填进配置文件的 [[downstream]]。

   A new NoneBot: put these in its .env (or .env.prod) / 新建的 NoneBot：把下面几行写进 .env
     DRIVER=~fastapi
     HOST={bot.address.host}
     PORT={bot.address.port}
     ONEBOT_ACCESS_TOKEN={bot.token}
   Keep your own DRIVER if it already has ~fastapi or ~quart. / DRIVER 已含 ~fastapi 或 ~quart 则不用改。

3. Start the hub
     onebot-hub run{option}
"""

_ONE_CHANGE = """\
1. Start the hub / 启动 hub
     onebot-hub run{option}

2. Change this one entry / 只需改这一处
   {place}
{forward}

3. Check it, in a second terminal / 另开一个终端检查
     onebot-hub doctor{option}

To undo it, change that back and stop the hub / 撤销：改回原样，再停掉 hub
{back}
{notes}"""


def from_nothing(config: Config, option: str) -> str:
    return _FROM_NOTHING.format(
        upstream=config.upstream[0], bot=config.downstream[0], option=option, interval=RECONNECT_MS
    )


def one_change(wiring: Wiring, option: str) -> str:
    return _ONE_CHANGE.format(
        option=option,
        place=printable(wiring.place),
        forward="\n".join(_replacement(field, old, new) for field, old, new in wiring.changes),
        back="\n".join(_replacement(field, new, old) for field, old, new in wiring.changes),
        notes="".join(f"\nNote: {printable(note)}\n" for note in wiring.notes),
    )


def _replacement(field: str, old: str, new: str) -> str:
    """On two lines, so that a narrow terminal does not break what is to be copied."""
    return f"     {field:<5}  {printable(old) or '(empty)'}\n        ->  {printable(new) or '(empty)'}"

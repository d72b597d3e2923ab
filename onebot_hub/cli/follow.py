"""`--follow`, which outlasts a restart of the hub."""

import asyncio
import sys
from collections import OrderedDict

from hub.onebot.codec import Json
from hub.terminal import printable
from observe.admin.client import Client, HubDownError
from onebot_hub.cli.operations import CliCall, print_json

RETRY_S = 1
REMEMBERED = 2000

_Shown = OrderedDict[int, set[tuple[object, ...]]]


async def follow(client: Client, asked: CliCall) -> None:
    printed_up_to = 0
    is_down = is_hinted = False
    shown: _Shown = OrderedDict()
    while True:
        try:
            is_first = True
            async for page in client.follow(asked.operation.name, **asked.arguments):
                if "cursor" in page:
                    _print_items(asked, page, printed_up_to if is_first else 0, shown)
                    printed_up_to = page["cursor"]
                    if "hint" in page and not is_hinted:
                        print(printable(page["hint"]), file=sys.stderr, flush=True)
                        is_hinted = True
                else:
                    asked.show(page)
                is_first = is_down = False
        except HubDownError as error:
            if not is_down:
                print(f"{error}. Waiting for it...", file=sys.stderr, flush=True)
            is_down = True
            await asyncio.sleep(RETRY_S)


def _print_items(asked: CliCall, page: Json, already_printed: int, shown: _Shown) -> None:
    items = [item for item in page["items"] if item["seq"] > already_printed]
    if already_printed and page.get("next_before") and len(items) == len(page["items"]):
        print(
            f"Some records after {already_printed} came while reconnecting; query for them.", file=sys.stderr
        )
    if asked.options["json"]:
        for item in items:
            print_json(item)
    else:
        for item in items:
            _print_news(asked.operation.name, item, shown)


def _print_news(view: str, item: Json, shown: _Shown) -> None:
    """An item comes again with each change. A person wants an action once, when its result is known."""
    from onebot_hub.cli.tables import rows_of, show_rows

    if any(one.get("status") == "pending" for one in (item, *item.get("responses", ()))):
        return
    head, *rest = map(tuple, rows_of(view, item))
    before = shown.setdefault(item["seq"], set())
    if news := [row for row in (head, *rest) if row not in before]:
        show_rows(dict.fromkeys([head, *news]))
        before.update(news)
    if len(shown) > REMEMBERED:
        shown.popitem(last=False)

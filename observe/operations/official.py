"""Lists the numbers that official upstreams have given to openids."""

from collections.abc import Iterable

from hub.config import UpstreamConfig
from hub.upstreams.official.directory import Directory
from observe.operations.results import OfficialId, OfficialIds
from storage.state import StateStore


def official_ids(state: StateStore, upstreams: Iterable[UpstreamConfig]) -> OfficialIds:
    """Return the users and groups that the official ones among `upstreams` have seen. It stores nothing."""
    items: list[OfficialId] = []
    for upstream in upstreams:
        if upstream.type != "official":
            continue
        directory = Directory(state, upstream.app_id, upstream.app_id, upstream.pins.copy)
        items += (
            {
                "upstream": upstream.name,
                "kind": kind,
                "number": int(directory.number(openid, remember=False)),
                "openid": openid,
                "name": directory.name(openid),
                "earlier": [int(number) for number in directory.numbers.earlier(openid)],
            }
            for kind, openid in directory.everyone()
        )
    return {"items": items}

"""Recognises the made-up addresses with which a proxy in fake-IP mode (Clash, sing-box) answers DNS.

The proxy resolves the name again on each connection, so the hub cannot check where such an address leads.
"""

import ipaddress
import time

RANGES = tuple(map(ipaddress.ip_network, ("198.18.0.0/15", "fc00::/18", "fdfe:dcba:9876::/64")))
"""The usual ones. For IPv6, sing-box's and mihomo's."""
REFUSALS_SHOWN_S = 86400
MAX_REFUSALS = 50

# Not all of qq.com: some names there, such as localhost.ptlogin2.qq.com, lead to this machine.
_QQ_MEDIA_HOSTS = (
    "multimedia.nt.qq.com.cn",
    "multimedia.nt.qq.com",
    "grouptalk.c2c.qq.com",
    "gxh.vip.qq.com",
    "qqbot.ugcimg.cn",
)
_QQ_MEDIA_DOMAINS = (".qpic.cn", ".qlogo.cn", ".ftn.qq.com")

_refused_at: dict[tuple[str, str], float] = {}


def is_fake_ip(address: str) -> bool:
    return any(ipaddress.ip_address(address) in network for network in RANGES)


def is_qq_media_host(host: str) -> bool:
    """Tell whether QQ serves pictures, voice, files or avatars from `host`. No member can register one."""
    return host in _QQ_MEDIA_HOSTS or host.endswith(_QQ_MEDIA_DOMAINS)


def note_refusal(host: str, key: str) -> None:
    """Remember that `host` was refused for its fake IP. `key` is the config's list that would admit it."""
    _refused_at.pop((host, key), None)
    _refused_at[host, key] = time.monotonic()
    if len(_refused_at) > MAX_REFUSALS:
        del _refused_at[next(iter(_refused_at))]


def forget_refusals(host: str) -> None:
    """Drop the refusals of a host that has now been let through."""
    for refusal in [refusal for refusal in _refused_at if refusal[0] == host]:
        del _refused_at[refusal]


def recent_refusals() -> dict[str, list[str]]:
    """Return the hosts refused in the last day, the latest last, by the config key that would admit them."""
    hosts: dict[str, list[str]] = {}
    for (host, key), moment in _refused_at.items():
        if time.monotonic() - moment < REFUSALS_SHOWN_S:
            hosts.setdefault(key, []).append(host)
    return hosts

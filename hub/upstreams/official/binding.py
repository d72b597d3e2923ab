"""Gets a bot's credentials by having its owner scan a QR code in mobile QQ."""

import asyncio
import base64
import secrets
from collections.abc import Callable
from contextlib import aclosing

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from yarl import URL

from hub.onebot.codec import Json, as_object
from hub.upstreams.official.errors import PlatformError
from hub.upstreams.official.http import Http
from hub.upstreams.official.values import as_count, as_handle, as_text
from storage.translatable import msg

POLL_S = 2.0
CODES = 3
"""How many codes are shown, one after the other has expired."""
FAILED_POLLS = 5

_DONE, _EXPIRED = 2, 3
_NONCE_BYTES = 12


def decrypt(key: bytes, sealed: str) -> str:
    try:
        data = base64.b64decode(sealed)
        return AESGCM(key).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None).decode()
    except (InvalidTag, ValueError):
        raise PlatformError(msg("the secret that came back cannot be decrypted")) from None


async def bind(site: str, show: Callable[[str], None]) -> tuple[str, str]:
    """Return the AppID and the AppSecret, or raise PlatformError. `show` gets each link to be scanned."""
    base = URL(site)
    async with aclosing(Http()) as http:
        for _ in range(CODES):
            key = secrets.token_bytes(32)
            body = {"key": base64.b64encode(key).decode()}
            created = await _ask(http, base / "lite/create_bind_task", body)
            task = as_handle(created.get("task_id"))
            if not task:
                raise PlatformError(msg("{host} started no binding", host=base.host))
            show(str((base / "qqbot/openclaw/connect.html").with_query(task_id=task, _wv=2)))
            result = await _outcome(http, base / "lite/poll_bind_result", task)
            if as_count(result.get("status")) == _DONE:
                secret = decrypt(key, as_text(result.get("bot_encrypt_secret")))
                return str(as_count(result.get("bot_appid"))), secret
    raise PlatformError(msg("{count} codes expired without being scanned", count=CODES))


async def _outcome(http: Http, url: URL, task: str) -> Json:
    failures = 0
    while True:
        try:
            result, failures = await _ask(http, url, {"task_id": task}), 0
            if as_count(result.get("status")) in (_DONE, _EXPIRED):
                return result
        except PlatformError:  # one lost poll must not waste a scan
            failures += 1
            if failures == FAILED_POLLS:
                raise
        await asyncio.sleep(POLL_S)


async def _ask(http: Http, url: URL, body: Json) -> Json:
    status, answer = await http.exchange("POST", url, body)
    if answer.get("retcode") not in (0, "0"):
        said = as_text(answer.get("msg") or answer.get("message"))[:200]
        reason = said or msg("HTTP {status}, with no result", status=status)
        raise PlatformError(msg("{host} refused: {reason}", host=url.host, reason=reason))
    return as_object(answer.get("data"))

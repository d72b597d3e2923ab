"""A program that turns the page on its input into a title, text and the guessed encoding, as JSON.

It is a process of its own because the parser cannot be stopped, and a page can keep it busy for minutes.
"""

import contextlib
import json
import sys

from agent.retrieval.charsets import charset_in_page, codec_of, decode
from agent.retrieval.html import html_to_text

MAX_MEMORY_BYTES = 2**30
MAX_CHARS = 500_000


def main(content_type: str, charset: str) -> None:
    if sys.platform != "win32":
        import resource

        with contextlib.suppress(ValueError):  # macOS has no such limit
            resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    content = sys.stdin.buffer.read()
    is_html = "html" in content_type
    decoded = decode(content, codec_of(charset) or (charset_in_page(content) if is_html else ""), "replace")
    if decoded is None:
        sys.exit(1)
    text = decoded.text.removeprefix("\ufeff").replace("\r\n", "\n")
    title, text = html_to_text(text) if is_html else ("", text)
    guess = decoded.encoding if decoded.is_guess and decoded.encoding != "utf-8" else ""
    print(json.dumps([title[:200], text[:MAX_CHARS], guess]))


if __name__ == "__main__":
    main(*sys.argv[1:])

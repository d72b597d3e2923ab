"""A program that turns each picture on its input into a small JPEG, within a limit on memory.

It is a process of its own because a tiny file can ask for any amount of memory, through its pixels or its
metadata, and because Pillow holds the interpreter's lock while it decodes a WebP.
"""

import contextlib
import enum
import io
import math
import struct
import sys
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE = 4096
MIN_SIDE = 32
"""Several vision models refuse a smaller picture."""
LAST_FRAME = 60
STRIP_PIXELS = 2**18

REQUEST = struct.Struct("!4sddQI")
"""The format, the most pixels, the pixels wanted, the most memory, and the length of the file after it."""
ANSWER = struct.Struct("!BI")
"""An Outcome, and the length of the JPEG after it."""

_BYTES_PER_WEBP_PIXEL = 12
"""What its decoder takes: two canvases, and a copy for Python."""
_BYTES_PER_FRAME_PIXEL = 24
"""What Pillow takes to lay one frame of an animation over the last."""


class Outcome(enum.IntEnum):
    DONE = enum.auto()
    DAMAGED = enum.auto()
    TOO_MANY_PIXELS = enum.auto()
    TOO_MUCH_MEMORY = enum.auto()


def main() -> None:
    from PIL import Image  # not at the top, since the hub imports this module too

    Image.init()
    own_bytes, requests, answers = _address_space(), sys.stdin.buffer, sys.stdout.buffer
    while header := requests.read(REQUEST.size):
        kind, max_pixels, wanted_pixels, max_bytes, length = REQUEST.unpack(header)
        _limit_address_space(own_bytes + max_bytes)
        outcome, jpeg = Outcome.DONE, b""
        try:
            jpeg = _still(requests.read(length), kind.decode().strip(), max_pixels, wanted_pixels, max_bytes)
        except Image.DecompressionBombError:
            outcome = Outcome.TOO_MANY_PIXELS
        except MemoryError:
            outcome = Outcome.TOO_MUCH_MEMORY
        except Exception:  # Pillow's decoders raise many kinds on a damaged file
            outcome = Outcome.DAMAGED
        answers.write(ANSWER.pack(outcome, len(jpeg)) + jpeg)
        answers.flush()


def _address_space() -> int:
    """Return the bytes that this process has mapped, or 0 where the system cannot limit them."""
    if sys.platform == "linux":
        import resource

        return int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
    return 0


def _limit_address_space(size: int) -> None:
    if sys.platform == "linux":
        import resource

        with contextlib.suppress(ValueError):  # the hard limit is lower already
            resource.setrlimit(resource.RLIMIT_AS, (size, resource.getrlimit(resource.RLIMIT_AS)[1]))


def _still(content: bytes, kind: str, max_pixels: float, wanted_pixels: float, max_bytes: int) -> bytes:
    from PIL import Image, ImageOps

    if kind == "WEBP":  # opening one already takes its canvases, and calls a lack of memory damage
        _check_pixels(pixels := _webp_pixels(content), max_pixels)
        if _BYTES_PER_WEBP_PIXEL * pixels > max_bytes:
            raise MemoryError
    with Image.open(io.BytesIO(content), formats=[kind]) as picture:
        _check_pixels(picture.width * picture.height, max_pixels)
        room = max_bytes - 3 * len(content) - _decoder_bytes(picture)
        picture.draft("RGB", _shrunk(picture.size, wanted_pixels))  # a JPEG can be decoded smaller
        _seek_middle(picture, max_pixels, room // _BYTES_PER_FRAME_PIXEL)
        size = _shrunk(picture.size, wanted_pixels)
        if _shrinking_bytes(picture, size) > room:
            raise MemoryError
        small = _on_white(picture, size)
        small.info = picture.info  # for the orientation
    upright = ImageOps.exif_transpose(small) or small
    page = Image.new("RGB", (max(upright.width, MIN_SIDE), max(upright.height, MIN_SIDE)), "white")
    page.paste(upright)
    page.save(written := io.BytesIO(), "JPEG", quality=85)
    return written.getvalue()


def _webp_pixels(content: bytes) -> int:
    """Return the size that a WebP's first chunk gives, which has one of three forms."""
    if content[12:16] == b"VP8X":
        width, height = (int.from_bytes(content[at : at + 3], "little") + 1 for at in (24, 27))
    elif content[12:16] == b"VP8L":
        bits = int.from_bytes(content[21:25], "little")
        width, height = ((bits >> shift & 0x3FFF) + 1 for shift in (0, 14))
    else:
        width, height = (side & 0x3FFF for side in struct.unpack_from("<HH", content, 26))
    return width * height


def _check_pixels(pixels: int, max_pixels: float) -> None:
    from PIL import Image

    if pixels > max_pixels:
        raise Image.DecompressionBombError


def _decoder_bytes(picture: "Image") -> int:
    """Return the most that the format's decoder takes, besides the decoded frame."""
    pixels = picture.width * picture.height
    if picture.format == "WEBP":
        return _BYTES_PER_WEBP_PIXEL * pixels
    if picture.format in ("JPEG", "MPO"):  # one of several scans keeps all its coefficients, at any scale
        return 2 * len(picture.getbands()) * pixels
    return 4 * pixels if getattr(picture, "is_animated", False) else 0


def _shrinking_bytes(picture: "Image", size: tuple[int, int]) -> int:
    """Return what the decoded frame takes, with its smaller copies and the buffers for rows."""
    width, height = size
    pixels = picture.width * picture.height + width * picture.height + 2 * width * height + 4 * STRIP_PIXELS
    return 4 * pixels + 64 * (picture.width + picture.height)


def _seek_middle(picture: "Image", max_pixels: float, largest_frame: int) -> None:
    """Go towards the middle frame, since an animation often starts blank.

    Each frame on the way is decoded and can grow the canvas, so all count against `max_pixels`.
    """
    is_animation = picture.format != "MPO"  # a photo's further frames are depth maps
    middle = min(getattr(picture, "n_frames", 1) // 2, LAST_FRAME) if is_animation else 0
    decoded = 0
    for frame in range(1, middle + 1):
        pixels = picture.width * picture.height
        decoded += pixels
        if decoded + pixels > max_pixels or pixels > largest_frame:
            return
        picture.seek(frame)
        _check_pixels(picture.width * picture.height, max_pixels)


def _on_white(picture: "Image", size: tuple[int, int]) -> "Image":
    """Return the frame at `size`, on white. It goes by strips, so as to make no copy of the full size."""
    from PIL import Image

    width, rows = size[0], max(STRIP_PIXELS // picture.width, 1)
    narrow = Image.new("RGB", (width, picture.height))
    for top in range(0, picture.height, rows):
        strip = picture.crop((0, top, picture.width, min(top + rows, picture.height))).convert("RGBA")
        flat = Image.new("RGB", strip.size, "white")
        flat.paste(strip, mask=strip)
        narrow.paste(flat.resize((width, flat.height), Image.Resampling.LANCZOS, reducing_gap=2), (0, top))
    return narrow.resize(size, Image.Resampling.LANCZOS, reducing_gap=2)


def _shrunk(size: tuple[int, int], pixels: float) -> tuple[int, int]:
    """Return the size scaled down to `pixels`. It goes by area, so that a long screenshot stays readable."""
    width, height = size
    scale = min(1, math.sqrt(pixels / (width * height)), MAX_SIDE / max(size))
    return max(int(width * scale), 1), max(int(height * scale), 1)


if __name__ == "__main__":
    main()

"""Turns an untrusted picture into a small JPEG that every service takes."""

import asyncio
import io
import math
import warnings
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from agent.media.tables import VisionConfig
from hub.file_types import picture_type
from hub.operations import OperationError
from storage.translatable import msg

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_SIDE = 4096
MIN_SIDE = 32
"""Several vision models refuse a smaller picture."""
LAST_FRAME = 60

_ONE_AT_A_TIME = ThreadPoolExecutor(1, "pictures")
"""Decoding a picture at the size limit takes over 100 MB."""


async def to_still_jpeg(content: bytes, config: VisionConfig) -> bytes:
    """Return one frame of the picture as an upright JPEG without metadata. Raises OperationError."""
    if not picture_type(content):
        raise OperationError(msg("it is not a PNG, JPEG, GIF, WebP or BMP picture"))
    pixels = config.max_megapixels * 1e6, config.shrink_to_megapixels * 1e6
    return await asyncio.get_running_loop().run_in_executor(_ONE_AT_A_TIME, _still, content, *pixels)


def _still(content: bytes, max_pixels: float, wanted_pixels: float) -> bytes:
    from PIL import Image, ImageOps

    warnings.filterwarnings("ignore", module=r"PIL\.")  # or any member could write to the hub's console
    try:
        with Image.open(io.BytesIO(content), formats=[picture_type(content).upper()]) as picture:
            # Before the draft: a JPEG of several scans takes its full size in memory at any scale.
            if picture.width * picture.height > max_pixels:
                raise _too_large(max_pixels)
            picture.draft("RGB", _shrunk(picture.size, wanted_pixels))  # a JPEG can be decoded smaller
            _seek_middle(picture, max_pixels)
            frame = picture if picture.mode in ("RGB", "RGBA") else picture.convert("RGBA")
            small = frame.resize(_shrunk(frame.size, wanted_pixels), Image.Resampling.LANCZOS, reducing_gap=2)
        upright = (ImageOps.exif_transpose(small) or small).convert("RGBA")
        page = Image.new("RGB", (max(upright.width, MIN_SIDE), max(upright.height, MIN_SIDE)), "white")
        page.paste(upright, mask=upright)
        page.save(written := io.BytesIO(), "JPEG", quality=85)
    except OperationError:
        raise
    except (Image.DecompressionBombError, MemoryError):
        raise _too_large(max_pixels) from None
    except Exception:  # Pillow's decoders raise many kinds on a damaged file
        raise OperationError(msg("the picture is damaged")) from None
    return written.getvalue()


def _seek_middle(picture: "Image", max_pixels: float) -> None:
    """Go to the middle frame, since an animation often starts blank.

    Each frame on the way is decoded and can grow the canvas, so all count against `max_pixels`.
    """
    is_animation = picture.format != "MPO"  # a photo's further frames are depth maps
    middle = min(getattr(picture, "n_frames", 1) // 2, LAST_FRAME) if is_animation else 0
    decoded = 0
    for frame in range(middle + 1):
        if frame:
            picture.seek(frame)
        pixels = picture.width * picture.height
        if pixels > max_pixels:
            raise _too_large(max_pixels)
        decoded += pixels
        if decoded + pixels > max_pixels:
            return


def _shrunk(size: tuple[int, int], pixels: float) -> tuple[int, int]:
    """Return the size scaled down to `pixels`. It goes by area, so that a long screenshot stays readable."""
    width, height = size
    scale = min(1, math.sqrt(pixels / (width * height)), MAX_SIDE / max(size))
    return max(int(width * scale), 1), max(int(height * scale), 1)


def _too_large(max_pixels: float) -> OperationError:
    return OperationError(msg("the picture has over {limit:g} million pixels", limit=max_pixels / 1e6))

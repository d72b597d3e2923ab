"""Real picture and sound files."""

import base64
import io
import struct
import wave
import zlib

from PIL import Image

MP3 = b"ID3\x04\0\0\0\0\0\0" + (b"\xff\xfb\x90\x00" + bytes(range(1, 208)) * 2)[:417] * 3
SILK = b"\x02#!SILK_V3" + bytes(200)


def picture(colour="red", kind="PNG", size=(64, 48), mode="RGB", **options):
    Image.new(mode, size, colour).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def animation(kind="GIF", size=(64, 48)):
    """Only its middle frame is blue."""
    first, *rest = (Image.new("RGB", size, colour) for colour in ("white", "blue", "black"))
    first.save(file := io.BytesIO(), kind, save_all=True, append_images=rest, duration=80)
    return file.getvalue()


def huge_webp(side):
    """A whole, valid file of one colour, in 36 bytes."""
    content = picture((255, 0, 0, 128), "WEBP", (8, 8), "RGBA", lossless=True)
    return content[:21] + struct.pack("<I", 1 << 28 | (side - 1) << 14 | side - 1) + content[25:]


def costly_exif():
    """A small JPEG with 5000 tags, each of which claims the same 60 kB."""
    tags = b"".join(struct.pack(">HHII", 50_000 + number, 7, 60_000, 8) for number in range(5000))
    return picture(kind="JPEG", exif=b"Exif\0\0MM\0*" + struct.pack(">IH", 8, 5000) + tags + bytes(4))


def huge_png(side):
    """A whole, valid file, written without ever holding its pixels."""

    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    head = struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0)
    rows = zlib.compress(bytes((side // 8 + 1) * side), 1)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", head) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def broken():
    Image.linear_gradient("L").save(file := io.BytesIO(), "PNG")
    return file.getvalue()[:120]


def wav(sample=b"\x10\x27"):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 16000, 0, "NONE", ""))
        sound.writeframes(sample * 16000)
    return file.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def is_near(content, colour, at=(5, 5)):
    wanted = Image.new("RGB", (1, 1), colour).getpixel((0, 0))
    return all(abs(a - b) < 12 for a, b in zip(opened(content).getpixel(at), wanted, strict=True))


def b64(content):
    return base64.b64encode(content).decode()


def from_url(url):
    """Of a `data:` or a `base64://` one."""
    return base64.b64decode(url.removeprefix("base64://").rpartition(",")[2])

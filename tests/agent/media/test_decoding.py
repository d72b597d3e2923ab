import io
import random
import sys

import pytest
from PIL import Image

from agent.media import decoding
from agent.media.decoding import to_still_jpeg
from agent.media.tables import VisionConfig
from hub.operations import OperationError
from tests.agent.media.files import (
    animation,
    broken,
    costly_exif,
    huge_png,
    huge_webp,
    is_near,
    opened,
    picture,
)
from tests.rig import until

CONFIG = VisionConfig()


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
async def test_an_animation_gives_its_middle_frame(kind):
    still = await to_still_jpeg(animation(kind), CONFIG)
    assert opened(still).format == "JPEG" and is_near(still, "blue")


@pytest.mark.parametrize(
    ("content", "colour"),
    [
        *((picture("red", kind), "red") for kind in ("PNG", "JPEG", "GIF", "WEBP", "BMP")),
        (picture((0, 0, 0, 0), mode="RGBA"), "white"),
        (picture((0, 255, 255, 0), "JPEG", mode="CMYK"), "red"),
        (picture(0, mode="1"), "black"),
    ],
    ids=["png", "jpeg", "gif", "webp", "bmp", "transparent", "cmyk", "one bit"],
)
async def test_every_kind_becomes_a_plain_jpeg(content, colour):
    still = await to_still_jpeg(content, CONFIG)
    assert opened(still).size == (64, 48) and is_near(still, colour)


@pytest.mark.parametrize(
    ("size", "wanted"), [((2000, 1500), (1414, 1060)), ((200, 8192), (100, 4096)), ((1, 1), (32, 32))]
)
async def test_sizes_are_those_that_services_take(size, wanted):
    assert opened(await to_still_jpeg(picture(size=size), CONFIG)).size == wanted


async def test_a_photo_is_turned_upright_and_loses_its_metadata():
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = 6, "SomePhone"
    still = await to_still_jpeg(picture(kind="JPEG", exif=exif), CONFIG)
    assert opened(still).size == (48, 64) and b"SomePhone" not in still


@pytest.mark.parametrize("progressive", [False, True])
async def test_the_limit_holds_for_a_jpeg_that_could_be_decoded_smaller(progressive):
    config = VisionConfig(max_megapixels=1, shrink_to_megapixels=0.1)
    assert opened(await to_still_jpeg(picture(kind="JPEG", size=(1000, 1000)), config)).size == (316, 316)
    with pytest.raises(OperationError, match="over 1 million pixels"):
        await to_still_jpeg(picture(kind="JPEG", size=(1600, 1600), progressive=progressive), config)


@pytest.mark.parametrize("side", [8000, 10_000, 16_000], ids=["ours", "Pillow warns", "Pillow refuses"])
async def test_a_huge_picture_is_refused_without_a_warning(side, recwarn):
    with pytest.raises(OperationError, match="over 30 million pixels"):
        await to_still_jpeg(huge_png(side), CONFIG)
    assert list(recwarn) == []


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (broken(), "damaged"),
        (b"", "not a PNG"),
        (b"<svg/>", "not a PNG"),
        (picture(kind="TIFF"), "not a PNG"),
    ],
    ids=["cut short", "empty", "svg", "tiff"],
)
async def test_what_is_no_picture_is_named(content, why):
    with pytest.raises(OperationError, match=why):
        await to_still_jpeg(content, CONFIG)


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
async def test_damage_anywhere_gives_a_still_or_a_reason(kind):
    chance, refused = random.Random(9), 0
    for _ in range(40):
        content = bytearray(animation(kind))
        content[chance.randrange(len(content))] ^= 255
        try:
            Image.open(io.BytesIO(await to_still_jpeg(bytes(content), VisionConfig(max_megapixels=1)))).load()
        except OperationError:
            refused += 1
    assert 0 < refused < 40


async def test_a_tiny_file_that_needs_too_much_memory_is_refused_unless_the_config_allows_more():
    with pytest.raises(OperationError, match="over 256 MiB of memory"):
        await to_still_jpeg(huge_webp(5470), CONFIG)
    with pytest.raises(OperationError, match="over 256 MiB of memory"):
        await to_still_jpeg(huge_webp(4000), VisionConfig(max_megapixels=20))
    assert is_near(await to_still_jpeg(huge_webp(4000), VisionConfig(max_megapixels=40)), "#ff7f7f")


@pytest.mark.parametrize(
    ("kind", "mode", "size", "options"),
    [
        ("JPEG", "RGB", (6000, 5000), {"progressive": True, "subsampling": 0}),
        ("PNG", "RGBA", (1080, 27_000), {"compress_level": 1}),
        ("WEBP", "RGB", (4032, 3024), {"method": 0}),
    ],
    ids=["the largest photo", "a long screenshot", "a phone's photo as WebP"],
)
async def test_large_ordinary_pictures_fit_the_memory(kind, mode, size, options):
    assert is_near(await to_still_jpeg(picture("red", kind, size, mode, **options), CONFIG), "red")


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
async def test_an_animation_too_large_to_wind_on_gives_its_first_frame(kind, monkeypatch):
    monkeypatch.setattr(decoding, "MEMORY_MIB", 30)
    config = VisionConfig(shrink_to_megapixels=0.01)
    assert is_near(await to_still_jpeg(animation(kind, (1000, 1200)), config), "white")
    assert is_near(await to_still_jpeg(animation(kind, (700, 700)), config), "blue")


@pytest.mark.skipif(sys.platform != "linux", reason="only there does the system hold the limit")
async def test_metadata_cannot_take_more_memory_than_pixels_may():
    with pytest.raises(OperationError, match="over 256 MiB of memory"):
        await to_still_jpeg(costly_exif(), CONFIG)
    assert is_near(await to_still_jpeg(picture(), CONFIG), "red")


async def test_a_decoder_that_takes_too_long_is_replaced(monkeypatch):
    decoding._decoder.close()
    with monkeypatch.context() as patch, pytest.raises(OperationError, match="took over 0 s"):
        patch.setattr(decoding, "DEADLINE_S", 0)
        await to_still_jpeg(huge_png(5000), CONFIG)
    assert is_near(await to_still_jpeg(picture(), CONFIG), "red")


async def test_the_decoder_ends_when_it_is_idle_or_its_hub_is_gone(monkeypatch):
    await to_still_jpeg(picture(), CONFIG)
    first = decoding._decoder._program
    first.stdin.close()
    await until(lambda: first.poll() is not None)
    assert first.returncode == 0
    monkeypatch.setattr(decoding, "IDLE_S", 0)
    await to_still_jpeg(picture(), CONFIG)
    await until(lambda: decoding._decoder._program is None)

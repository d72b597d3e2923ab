import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from agent.abilities.knowledge.documents import read_document
from agent.retrieval.charsets import codec_of
from hub.operations import OperationError
from tests.agent.knowledge.test_knowledge import Operator
from tests.rig.model import FakeModel

SHORT = "签到规则"
JAPANESE = "毎日一回チェックインできます。七日間続けると特別な報酬がもらえます。"


@pytest.fixture
def operator(rig):
    return Operator(rig)


async def added(operator, *words):
    return (await operator.run("add", *words)).stdout.splitlines()[0].partition("passage; ")[2]


async def stored(operator, words):
    return [item["text"] for item in await operator.items("search", words)]


@pytest.mark.parametrize(("words", "encoding"), [(SHORT, "gbk"), (JAPANESE, "shift_jis")])
async def test_a_wrong_guess_is_shown_and_the_flag_corrects_it_for_good(operator, words, encoding):
    file = operator.write("a.txt", words.encode(encoding))
    guessed = read_document(file.read_bytes(), ".txt")

    assert await added(operator, file) == (
        f'read as {guessed.encoding}, a guess: "{guessed.pages[0][:20]}". '
        "If that is garbled, add it again with --encoding"
    )
    assert f'read as {codec_of(encoding)}: "{words[:20]}"' in await added(
        operator, file, "--encoding", encoding
    )
    assert "unchanged" in (await operator.run("add", file)).stdout
    assert await stored(operator, words) == [words]


@pytest.mark.parametrize(
    ("words", "encoding", "told"),
    [
        (SHORT, "utf-8", "read as utf-8"),
        (SHORT, "utf-8-sig", "read as utf-8"),
        (
            "Rules of the group. 每天可以签到一次，连续七天有奖励。",
            "gbk",
            'read as gb18030, a guess: "每天可以',
        ),
        ("每天可以簽到一次，連續七天有獎勵。", "big5", 'read as big5, a guess: "每天可以簽到'),
    ],
)
async def test_the_usual_encodings_need_no_flag(operator, words, encoding, told):
    assert (await added(operator, operator.write("a.txt", words.encode(encoding)))).startswith(told)
    assert await stored(operator, words) == [words]


async def test_an_encoding_that_is_unknown_or_does_not_fit_is_an_error_and_nothing_is_lost(operator):
    file = operator.write("a.txt", SHORT.encode("gbk"))
    await operator.run("add", file, "--encoding", "GB2312")
    for encoding, cause in [("utf-8", "not utf-8 text, at byte"), ("gkb", "unknown"), ("hex", "unknown")]:
        try:
            said = (await operator.run("add", file, "--encoding", encoding, code=1)).stderr
        except OperationError as error:  # the command line's main function prints these
            said = str(error)
        assert cause in said
    assert await stored(operator, SHORT) == [SHORT]


@pytest.mark.parametrize(
    ("content_type", "head", "flag"),
    [
        ("text/plain; charset=GBK", "", []),
        ("text/html; charset=gb2312", '<meta charset="big5">', []),
        ("text/html", '<script charset="big5"></script><meta charset=gbk>', []),
        (
            "text/html; charset=junk",
            '<META HTTP-EQUIV="Content-Type" CONTENT="text/html; charset=gb2312">',
            [],
        ),
        ("text/html; charset=big5", "", ["--encoding", "gbk"]),
    ],
)
async def test_a_pages_declared_charset_is_used_unless_the_flag_overrules_it(
    operator, content_type, head, flag
):
    async def answer(request):
        return web.Response(body=f"{head}{SHORT}".encode("gbk"), headers={"Content-Type": content_type})

    async with RawTestServer(answer) as site:
        assert f'read as gb18030: "{SHORT}"' in await added(operator, site.make_url("/"), *flag)
    assert await stored(operator, SHORT) == [SHORT]


async def test_a_key_in_a_document_or_a_question_is_neither_stored_nor_embedded(rig, operator):
    model, key, embedded = await FakeModel.start(), "sk-a-test-key", []
    rig.cleanup.push_async_callback(model.stop)
    model.embed = lambda text: embedded.append(text) or [1]
    rig.document["providers"] = {"fake": {"base_url": model.url, "api_key": key}}
    rig.document["recall"] = {"embedding_model": "fake/vectors"}

    await operator.run("add", operator.write("a.txt", f"The password is {key}"))

    assert await stored(operator, f"password {key}") == ["The password is ***"]
    assert len(embedded) == 2 and key not in str(embedded)

import pytest

from agent.core.reply.parts import ReplyInput, cut
from hub.onebot.reading import read_segments
from hub.operations import OperationError


def messages(**asked):
    return [
        f"<{message.left_out or message.attachment.type}>"
        if message.attachment
        else read_segments(message.segments)
        for message in cut(ReplyInput.model_validate(asked), max_texts=3, max_images=2)
    ]


def test_blank_lines_split_and_the_rest_is_merged_into_the_last():
    assert messages(text="一\n还是一\n\n二\n \n\n三\n\n四\n\n五") == ["一\n还是一", "二", "三\n\n四\n\n五"]


def test_mentions_and_faces_join_the_text_and_attachments_stand_alone():
    picture = {"type": "image", "source": "hub-media:x"}
    parts = [
        {"type": "at", "qq": 30001},
        {"type": "text", "text": "看"},
        {"type": "face", "id": "微笑"},
        *[picture] * 3,
    ]
    assert messages(parts=parts) == [
        "@30001 看[表情：微笑]",
        "<image>",
        "<image>",
        "<a reply may have 2 pictures at most>",
    ]


def test_markup_does_not_get_through_in_pieces():
    parts = [{"type": "text", "text": piece} for piece in ("<thi", "nk>秘密</th", "ink>你好")]
    assert messages(parts=parts) == ["你好"]


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"text": "长" * 4001}, "4000 characters"),
        ({"parts": [{"type": "at", "qq": "小明"}]}, "QQ number"),
        ({"parts": [{"type": "face", "id": "没有这个"}]}, "no face"),
    ],
)
def test_a_reply_that_cannot_be_built_says_why(asked, cause):
    with pytest.raises(OperationError, match=cause):
        messages(**asked)

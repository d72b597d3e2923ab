import pytest

from agent.providers.config import ProviderConfig
from agent.retrieval.endpoint import MAX_TEXT_BYTES, EmbeddingEndpoint, EmbeddingError
from tests.rig.model import FakeModel, fails

KEY = "sk-a-test-key"


@pytest.fixture
async def model():
    yield (model := await FakeModel.start())
    await model.stop()


@pytest.fixture
async def endpoint(model):
    yield (endpoint := EmbeddingEndpoint("fake/vectors", ProviderConfig(base_url=model.url, api_key=KEY)))
    await endpoint.close()


async def test_vectors_come_in_the_order_asked_and_a_long_text_is_cut(model, endpoint):
    model.embed = lambda text: [len(text)]
    vectors, usage = await endpoint.embed(["a", "bb", "长" * 5000], 30)
    assert [one.values for one in vectors] == [[1], [2], [MAX_TEXT_BYTES // 3]] and usage.input == 3


async def test_a_refused_text_costs_only_its_own_vector(model, endpoint):
    model.embed = lambda text: fails(400, "Content Exists Risk") if text == "bad" else [1]
    vectors, _ = await endpoint.embed(["a", "bad", "c"], 30)
    assert [one.values for one in vectors] == [[1], [], [1]]


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (fails(401, f"wrong key {KEY}"), "`api_key`"),
        (fails(500, f"no route for {KEY}"), "no route for ***"),
        (fails(400, "not an embedding model"), "recall.embedding_model"),
        (fails(503), "check the provider"),
        ([], "without a vector for each text"),
        ("AAAA", "without a vector for each text"),
    ],
)
async def test_a_failure_names_its_cause_and_never_the_key(model, endpoint, answer, cause):
    model.embed = lambda text: answer
    with pytest.raises(EmbeddingError) as raised:
        await endpoint.embed(["a"], 30)
    assert cause in str(raised.value) and KEY not in str(raised.value) and not raised.value.is_billed


async def test_a_request_that_was_given_up_counts_as_billed(endpoint):
    with pytest.raises(EmbeddingError, match="no answer") as raised:
        await endpoint.embed(["a"], 0)
    assert raised.value.is_billed

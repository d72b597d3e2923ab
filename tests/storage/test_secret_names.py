import pytest

from agent.abilities.knowledge.origins import origins_of
from agent.abilities.mcp_servers.spec import ServerConfig
from agent.providers.config import ProviderConfig

SECRET = """X-Credential X-Session-Id api-key APIKEY Authorization Cookie X-Amz-Signature X-Sign pwd toKen
SESSDATA BILI_JCT PGPASS PASSPHRASE KEYFILE GITHUB_TOKENS OPENAPI_MCP_HEADERS access_code author_key"""
ORDINARY = """User-Agent X-Title NODE_ENV ENV author keyword design country_code max_tokens
max_completion_tokens skip_special_tokens stop_token_ids prompt_cache_key token_url TOKENIZERS_PARALLELISM"""


@pytest.mark.parametrize(("names", "is_secret"), [(SECRET, True), (ORDINARY, False)], ids=["secret", "not"])
def test_a_name_means_the_same_to_a_provider_a_server_and_a_citation(names, is_secret):
    for name in names.split():
        given = {name: "the-value"}
        holders = [
            ProviderConfig(base_url="http://a.test", headers=given),
            ProviderConfig(base_url="http://a.test", model_extra_body={"m": {"deep": [given]}}),
            ServerConfig(url="http://a.test", headers=given, tools=["*"], permissions=["all"]),
            ServerConfig(command="x", env=given, tools=["*"], permissions=["all"]),
        ]
        (origin,) = origins_of(f"https://a.test/?{name}=the-value")
        hidden = [*("the-value" in list(one.secrets()) for one in holders), "the-value" not in origin.name]
        assert hidden == [is_secret] * 5, name

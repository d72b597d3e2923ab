import pytest
from pydantic import ValidationError

from agent.providers.config import ProviderConfig

URL = "http://127.0.0.1:11434/v1"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"base_url": "api.example.com"}, "https://"),
        ({"base_url": "http://127.0.0.1:99999"}, "https://"),
        ({"base_url": "http://127.0..1"}, "https://"),
        ({"base_url": f"{URL}/chat/completions/"}, "remove /chat/completions"),
        ({"base_url": f"{URL}?key=hidden"}, "api_key"),
        ({"base_url": "http://me:hidden@127.0.0.1"}, "api_key"),
        ({"api_key": "hidden　密钥"}, "ASCII"),
        ({"proxy": "socks5://me:hidden@127.0.0.1:1080"}, "http://"),
        ({"headers": {"a b": "c"}}, "header's name"),
        ({"headers": {"a": "hidden\r\nb: c"}}, "ASCII"),
        ({"extra_body": {"stream": True}}, "`stream`"),
        ({"model_extra_body": {"m": {"messages": []}}}, "`messages`"),
        ({"prices": {"m": {"input": -1, "output": 1}}}, "greater than or equal to 0"),
    ],
)
def test_a_bad_setting_is_named_without_showing_a_secret(settings, cause):
    with pytest.raises(ValidationError) as caught:
        ProviderConfig(**{"base_url": URL} | settings)
    assert cause in str(caught.value) and "hidden" not in str(caught.value)


def test_the_secrets_are_the_key_credential_headers_and_the_proxys_password():
    headers = {"X-Title": "onebot-hub", "Authorization": "Basic two"}
    config = ProviderConfig(
        base_url=URL, api_key="one", headers=headers, proxy="http://me:p%40ss@127.0.0.1:1"
    )
    assert set(config.secrets()) == {"one", "Basic two", "two", "p%40ss", "p@ss"}
    assert not any(secret in repr(config) for secret in config.secrets())
    assert list(ProviderConfig(base_url=URL).secrets()) == []

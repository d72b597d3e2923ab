import pytest

from onebot_hub.loading import ConfigError, load


def test_a_sandbox_with_a_broken_url_is_a_config_mistake(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text('[[upstream]]\ntype = "sandbox"\nurl = "x"\n', encoding="utf-8")
    with pytest.raises(ConfigError, match=r"upstream\[1\].url"):
        load(path)

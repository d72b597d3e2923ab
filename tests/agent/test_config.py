import pytest

from onebot_hub.loading import ConfigError, load

START = '[[upstream]]\ntype = "sandbox"\n[providers.p]\nbase_url = "http://127.0.0.1:1/v1"\n'


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ('apikey = "x"', "providers.p.apikey: unknown key. Did you mean `api_key`?"),
        ("[agent]\ngroups = [1]", "agent.model: missing"),
        ('[agent]\nmodel = "flash"', "agent.model: write it as provider/model"),
        ('[agent]\nmodel = "q/flash"', "there is no [providers.q] table"),
        ('[vision]\nmodel = "q/flash"', "vision.model: there is no [providers.q] table"),
        ('[agent]\nmodel = "p/m"\ngroups = 1', "agent.groups: must be a list"),
        ('[agent]\nmodel = "p/m"\ngroups = [1, "1"]', "agent.groups[2]: group:1 is listed twice"),
        ('[agent]\nmodel = "p/m"\ngroups = ["摸鱼群"]', "agent.groups[1].id: must be a QQ number"),
        (
            '[agent]\nmodel = "p/m"\ngroups = [{id = 1, quota = {token_per_day = 1}}]',
            "Did you mean `tokens_per_day`?",
        ),
        ('[agent]\nmodel = "p/m"\ngroups = [{id = 1, quota = {cost_per_day = 1}}]', "needs the price of p/m"),
        ('[agent]\ntimezone = "北京"', "agent.timezone: not a time zone"),
        ('[agent]\npermissions = {mine = ["get_cookies"]}', "get_cookies cannot be given to the agent"),
    ],
)
def test_a_mistake_names_its_key_and_cure(tmp_path, rest, message):
    (path := tmp_path / "config.toml").write_text(START + rest, encoding="utf-8")
    with pytest.raises(ConfigError) as caught:
        load(path)
    assert message in str(caught.value)

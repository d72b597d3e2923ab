"""`onebot-hub init`: a first config file, and what to change around it."""

from importlib.resources import files


def template(admin_token: str = "", upstream_token: str = "", bot_token: str = "") -> str:
    text = files("onebot_hub").joinpath("config.template.toml").read_text(encoding="utf-8")
    return text.format(admin_token=admin_token, upstream_token=upstream_token, bot_token=bot_token)

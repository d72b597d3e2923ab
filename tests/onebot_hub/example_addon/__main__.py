"""The `onebot-hub` command, with the guestbook among its addons."""

import runpy

from tests.onebot_hub.example_addon import listed  # noqa: F401

runpy.run_module("onebot_hub", run_name="__main__")

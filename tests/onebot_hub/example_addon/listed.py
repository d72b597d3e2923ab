"""Importing this is the one line in the list of built-ins. It must come before `onebot_hub.config` is."""

from onebot_hub.builtin import SPECS
from tests.onebot_hub.example_addon.spec import SPEC

SPECS.append(SPEC)

"""Declares the ability that offers third-party addons' tools."""

from hub.addons.spec import Spec
from storage.translatable import msg

SPEC = Spec(
    "addon_tools",
    "agent.abilities.addon_tools.addon:AddonTools",
    summary=msg("Offers the agent the tools of third-party addons."),
    needs=["agent"],
    tools=["onebot_addon_*"],
)

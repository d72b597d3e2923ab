"""Forwards `recall` from `spec`."""

from agent.abilities.recall.spec import RECALL

__all__ = ["RECALL"]

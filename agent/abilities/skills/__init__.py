"""Lets the agent read instructions from the operator's skill folders."""

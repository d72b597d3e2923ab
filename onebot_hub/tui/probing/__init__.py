"""Probes, and what bots are known to answer."""

"""Blocks or rewrites what bots and the hub post."""

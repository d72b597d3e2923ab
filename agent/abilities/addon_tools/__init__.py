"""Offers the agent the operations that third-party addons name as its tools."""

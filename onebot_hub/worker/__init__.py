"""The worker: a second process for the agent and third-party addons, and the relay's supervision of it."""

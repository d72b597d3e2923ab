"""The search that messages, memories and knowledge share. Start at `store`."""

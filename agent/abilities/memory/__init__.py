"""What the agent remembers, and which chat may see it."""

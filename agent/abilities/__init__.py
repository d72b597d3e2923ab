"""The optional parts of the agent, one folder each."""

"""The operator's documents, which the agent searches and cites."""

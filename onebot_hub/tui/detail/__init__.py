"""The screens of an opened row: a turn with its frames, or a run of the agent."""

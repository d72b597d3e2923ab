"""The paged list of history: its rows, its window in memory, and its filter bar."""

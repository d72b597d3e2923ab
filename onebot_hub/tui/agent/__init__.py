"""The agent: its chats, its runs, and its decisions not to wake."""

"""The agent itself: chats, waking, runs and the tools that every chat has."""

"""Messages between the agents of two chats."""

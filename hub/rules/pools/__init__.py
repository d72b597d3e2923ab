"""Shows the pools, and lets the operator drain a replica or even out their chats."""

"""Access: the blacklist, the whitelist of groups, and whose private messages pass."""

"""Who reaches the bots: shared lists, access, groups that expire, and what a group sets for itself."""

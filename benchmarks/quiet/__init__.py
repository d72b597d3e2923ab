"""Quiet chats with real NoneBot plugins: the scenes, their recordings, and the replay that scores pairing."""

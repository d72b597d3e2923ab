"""Measures how far an imported config agrees with the real BotShepherd and OneBotFilter."""

"""`onebot-hub import`: a config file from those of BotShepherd or OneBotFilter."""

"""What the agent sees, hears, draws and says aloud."""

"""What the model may ask for, each confined to the chat that it runs in."""

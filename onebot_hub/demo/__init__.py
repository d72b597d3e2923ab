"""`onebot-hub demo`: the real hub between the sandbox and two example bots."""

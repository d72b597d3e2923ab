"""`onebot-hub web`: the inspector in a browser."""

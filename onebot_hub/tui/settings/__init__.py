"""The settings view. It knows no config key's type or meaning: the hub sends those."""

"""Records what the relay does, and shows it: ledgers, turns, queries, health and the admin API."""

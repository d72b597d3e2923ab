"""What the operator does to personas, tasks and quotas, and what the agent has used."""

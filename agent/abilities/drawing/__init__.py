"""Pictures that the agent makes."""

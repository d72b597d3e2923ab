"""What the abilities that use the host share: confined folders, running programs, and cutting long text."""

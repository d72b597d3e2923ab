"""What the abilities for pictures and sound share: decoding, describing, and paid calls to services."""

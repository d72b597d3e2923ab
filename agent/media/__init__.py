"""What the abilities for pictures and sound share: file formats, decoding, and paid calls to services."""

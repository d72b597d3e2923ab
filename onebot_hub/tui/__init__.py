"""The inspector: a Textual client of the admin API. Its own text is in `words` and `keys`."""

"""The command line, the config file as a whole, and the wiring of a running hub."""

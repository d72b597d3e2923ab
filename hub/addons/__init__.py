"""The contract by which every feature above the relay plugs in, and the host that runs them."""

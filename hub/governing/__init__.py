"""What can be changed while the hub runs, also from QQ: shared lists, expiry, and each chat's own rules."""

"""Tells the operator of trouble by mail, webhook and the like, since a logged-out account cannot."""

"""A guestbook: a whole addon in one folder, which no code outside this folder names."""

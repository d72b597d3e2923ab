"""Commands that superusers, and some of a group's admins, type in QQ."""

"""The commands that run on this machine, and what all commands share."""

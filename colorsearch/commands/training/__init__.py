"""The commands that learn from the owner's photos."""

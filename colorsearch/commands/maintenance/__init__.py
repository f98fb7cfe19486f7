"""The commands that back up, restore, check and repair a library."""

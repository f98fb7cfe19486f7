"""The commands that cli.py lists. Each module imports heavy things only when its command is run."""

"""Every feature, timed through each interface."""

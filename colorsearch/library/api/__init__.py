"""The endpoints that read and edit photos."""

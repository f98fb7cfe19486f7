"""Search by colour."""

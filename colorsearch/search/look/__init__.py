"""Similar look: search by the subject and composition of an image."""

"""Image traits that search filters use: tone, mood and copy space."""

"""The "Same object" search: find photos that show the same object or scene as a query, by local features."""

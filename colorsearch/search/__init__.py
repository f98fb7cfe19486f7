"""All searches: their API, page and filters, and one package for each kind of search."""

"""Chen and Hennebert's protocol for product recognition, on any lists of references and queries."""

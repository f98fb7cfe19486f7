"""The subject of an image: its location, colours and outline, and its comparison with an aligned reference."""

"""The product catalogue, its reference images and product recognition."""

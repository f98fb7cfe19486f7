"""Product recognition: identify the catalogue product in a photo, or report it as unknown."""

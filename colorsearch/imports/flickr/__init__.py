"""Import of Flickr exports."""

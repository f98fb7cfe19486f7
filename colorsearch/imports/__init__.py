"""Photo imports from directories, zips, uploads and Flickr exports."""

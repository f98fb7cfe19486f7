"""Generation of downloadable files: images, their metadata, watermarks and zips."""

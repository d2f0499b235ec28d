"""One reader for each image format. Each returns a lazy `Stack` per stage position."""

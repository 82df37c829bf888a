"""One reader for each file format. Each yields the cells of a file in batches."""

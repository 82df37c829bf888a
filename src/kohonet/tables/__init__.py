"""From a file to a typed frame to a numeric matrix, and back to original units."""

"""Downloads and readers: from a file to a typed table."""

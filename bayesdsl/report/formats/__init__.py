"""The document, written out in each format."""

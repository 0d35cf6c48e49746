"""From raw text to what the models read. Knows nothing of input files."""

"""Each view's chart, as plain data."""

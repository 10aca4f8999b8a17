"""Any constraints at once, solved on the rows by Newton's method."""

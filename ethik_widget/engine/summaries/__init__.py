"""One column at a time, solved on a summary of its rows."""

"""Charts drawn by Matplotlib."""

"""Charts drawn by bqplot."""

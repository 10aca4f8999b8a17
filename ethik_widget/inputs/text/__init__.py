"""Numbers and dates that came as text, and files that were misread."""

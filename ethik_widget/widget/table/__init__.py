"""The widget for a table."""

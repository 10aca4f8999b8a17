"""The widget for images."""

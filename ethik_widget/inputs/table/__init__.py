"""The table of features, from any container."""

"""Reweighting to the distribution of another table."""

"""Stresses on the training set."""

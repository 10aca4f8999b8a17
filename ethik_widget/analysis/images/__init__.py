"""Stresses on the pixels of images."""

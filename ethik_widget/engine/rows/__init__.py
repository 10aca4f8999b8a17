"""Rows that stay in their partitions: vectors that are recipes, and sums that are passes."""

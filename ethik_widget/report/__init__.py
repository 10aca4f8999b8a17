"""The report of a suite: one document, set as HTML or as PDF."""

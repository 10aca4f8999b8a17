"""Predictions and outcomes: the task, the classes and the scores."""

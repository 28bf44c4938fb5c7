"""Improving a detector by a few labels from its site, such as a person's yes or no."""

"""Domains, folders, splits and class maps."""

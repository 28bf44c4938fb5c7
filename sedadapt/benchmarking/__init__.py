"""The benchmark's protocol, splits, cache and tables."""

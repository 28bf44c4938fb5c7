"""The benchmark's splits, cache and tables."""

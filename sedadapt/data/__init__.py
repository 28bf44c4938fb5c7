"""Recordings and domains, the soundscape mixer and the demo's synthesiser."""

"""Soundscapes from clips and backgrounds, and the demo's synthesiser."""

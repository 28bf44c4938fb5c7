"""The layers that a network of your own streams through."""

from sedadapt.models.streaming import OneWayGRU, Past

__all__ = ["OneWayGRU", "Past"]

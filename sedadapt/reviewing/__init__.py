"""Asking a person about detections, and keeping the answers."""

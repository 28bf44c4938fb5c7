"""Plots and the HTML page. ``plots`` and ``spectrogram`` do not import TensorFlow."""

"""Live audio: capture, the clock and clips. Nothing here imports TensorFlow."""

"""Files to events: parts, workers and resuming. Nothing here imports TensorFlow."""

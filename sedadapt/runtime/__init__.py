"""The detection loop and the LiteRT step. Nothing here imports TensorFlow."""

"""A small read-only model of a TensorFlow graph."""

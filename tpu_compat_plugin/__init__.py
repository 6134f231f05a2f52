"""Find every reason why a TensorFlow graph will fail under XLA or on a TPU."""

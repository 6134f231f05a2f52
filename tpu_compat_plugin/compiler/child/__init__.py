"""Runs under the Python that has TensorFlow, so it imports nothing of ours but `compiler.protocol`."""

"""Asks the real compiler. Only `child/`, which runs in a process of its own, imports TensorFlow."""

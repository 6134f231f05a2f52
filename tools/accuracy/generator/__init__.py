"""Writes seeded random TensorFlow programs as Python source, without importing TensorFlow."""

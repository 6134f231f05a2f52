"""Generates the tables in tpu_compat_plugin/targets/data from TensorFlow itself."""

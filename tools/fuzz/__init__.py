"""A mutation fuzzer for the readers and the analysis. Run `python -m tools.fuzz --help`."""

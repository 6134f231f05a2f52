"""The subcommands of `tpu-compat`. Each module has `run(arguments)`, which returns the exit status."""

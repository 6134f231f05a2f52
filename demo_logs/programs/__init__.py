"""The programs behind the demo runs. Each module's `RUNS` maps a run's name to a function that logs it."""

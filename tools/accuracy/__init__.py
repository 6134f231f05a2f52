"""Measures how often the check agrees with the real compiler."""

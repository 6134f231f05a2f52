"""Typed reports, and their formats."""

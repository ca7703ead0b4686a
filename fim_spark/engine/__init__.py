"""Runs the core on Spark."""

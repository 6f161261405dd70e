"""Simulated landscapes with a known true change, written as ordinary input files."""

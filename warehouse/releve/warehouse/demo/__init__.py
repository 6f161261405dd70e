"""Simulated landscapes with a known truth, written as ordinary input files.

Each recipe has a scenario, such as `valley`, with its parts in the modules named after it. `study` lists them.
"""

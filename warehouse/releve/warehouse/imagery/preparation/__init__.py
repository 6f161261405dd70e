"""Preparing images as they are loaded, and simulating one sensor from another."""

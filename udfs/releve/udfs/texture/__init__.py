"""Descriptors of the neighbourhood of each cell in a grey image."""

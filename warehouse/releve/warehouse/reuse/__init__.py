"""Mapping new imagery with the models of another study."""

"""Fitting, storing and applying the models of an experiment."""

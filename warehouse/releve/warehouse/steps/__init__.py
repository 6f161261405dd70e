"""The steps of the pipeline: each one computes one or a few tables of the warehouse."""

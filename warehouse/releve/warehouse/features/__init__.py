"""What a model is told about a cell. Samples and maps compute it with the same code."""

"""The study file, `study.toml`, as validated settings."""

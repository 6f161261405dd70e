"""A study's `reference/` folder: what people made and no rerun can, and how it is handed out to them."""

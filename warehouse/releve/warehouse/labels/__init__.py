"""From field data, as people save it, to one table of labelled shapes."""

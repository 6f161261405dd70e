"""The objects that an experiment maps, such as tree crowns: drawn by the user, or delineated."""

"""The warehouse on disk: files that never change, a manifest that lists them, and a catalog of views."""

"""Bringing a study up to date unattended: waiting for files, going round failures, and keeping the record."""

"""The report: one HTML file with a study's findings, maps and figures."""

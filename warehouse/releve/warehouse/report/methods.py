"""A paragraph on how an experiment's results were made, from its settings and its results."""

from releve.warehouse.report.subject import Subject


def methods(subject: Subject) -> str:
    return ""

"""Checks of the samples and rounds in reference/."""

from releve.warehouse.check.findings import Findings
from releve.warehouse.errors import listing
from releve.warehouse.reference.rounds import Round
from releve.warehouse.reference.samples import Sample
from releve.warehouse.study import Study


def check(findings: Findings, study: Study) -> None:
    samples = Sample.of(study)
    for sheet in (*samples, *Round.of(study)):
        answers = sheet.answers(study.labels.objects["class"].unique())
        findings.say(f"{sheet.folder}: {len(answers):,} answers for {len(sheet.ids):,} places")
    for sample in samples:
        if not any(sample.maps_of(own) for own in study.experiments.values()):
            findings.notes.append(
                f"{sample.folder} assesses nothing, since {sample.record['experiment']} no longer maps "
                f"{listing(sample.years)}. See map_years."
            )

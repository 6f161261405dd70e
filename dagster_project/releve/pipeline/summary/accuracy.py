"""How good an experiment is, in a few lines."""

from rich import box
from rich.console import Console
from rich.table import Table

from releve.warehouse.errors import listing
from releve.warehouse.export.results import Results, Row
from releve.warehouse.report.subject import Subject, grouped
from releve.warehouse.report.words import DESIGNS, p_value, percent
from releve.warehouse.study import Study

_MOST_YEARS = 6


def print_choice(subject: Subject, console: Console) -> None:
    models = grouped(subject.rows("model_choice"), "model")
    for tried in models[:_MOST_YEARS]:
        chosen = ", ".join(
            f"{row['learner']} on {row['feature_set']} features ({percent(row['weight'])})"
            for row in sorted(tried, key=lambda row: -row["weight"])
            if row["weight"]
        )
        owner = f" for {tried[0]['model']}" if len(models) > 1 else ""
        console.print(f"  Chosen{owner} among {len(tried)} candidates: {chosen}")


def print_accuracy(subject: Subject, console: Console) -> None:
    if not (headline := subject.headline):
        console.print("  Not validated: no class has two groups to hold one out. The map's accuracy is unknown.")
        return
    tests = {row["design"]: row for row in subject.rows("accuracy") if row["model"] == headline["model"]}
    for row in (tests[design] for design in DESIGNS if design in tests):
        score, low, high = (percent(row[f"overall_accuracy{end}"], 1) for end in ("", "_low", "_high"))
        kappa = "undefined" if row["kappa"] is None else f"{row['kappa']:.3f}"
        accepted = percent(row["accepted_overall_accuracy"], 1)
        console.print(
            f"  Accuracy {DESIGNS[row['design']]}: {score} (95% interval {low} to {high})\n"
            f"    kappa {kappa}, macro F1 {row['macro_f1']:.3f}, {row['n']:,} samples in {row['n_groups']:,} groups"
            + f"; {accepted} on the {percent(row['accepted_share'])} that are not rejected"
            * (0 < row["accepted_share"] < 1)
        )
    for row in sorted(subject.rows("accuracy"), key=lambda row: -row["overall_accuracy"]):
        if row["design"] == "unseen_groups" and row["n_repeats"] > 1:
            console.print(
                f"    {row['model']}, over {row['n_repeats']} repeats: {_with_spread(row)}, "
                f"macro F1 {row['macro_f1']:.3f} ± {row['macro_f1_spread']:.3f}"
            )


def print_applicability(subject: Subject, console: Console) -> None:
    if shares := listing((f"{percent(share)} in {year}" for year, share in subject.unlike_shares.items()), _MOST_YEARS):
        console.print(f"  Unlike any training sample, so that this accuracy does not hold there: {shares}")


def print_agreement(subject: Subject, console: Console) -> None:
    for row, *_ in grouped(subject.rows("agreement"), "sample", "year"):
        console.print(
            f"  Agreement with the interpreted sample {row['sample']} in {row['year']}: "
            f"{percent(row['overall_agreement'], 1)} of {row['n']:,} places"
        )


def print_rounds(subject: Subject, console: Console) -> None:
    for first, *later in subject.rounds:
        if later:
            steps = " → ".join(percent(row["overall_accuracy"], 1) for row in (first, *later))
            console.print(
                f"  Accuracy by round of corrections, on {first['n']:,} places of {first['year']} "
                f"({first['sample'] or first['scored_on']}): {steps}"
            )


def print_comparisons(results: Results, study: Study, console: Console) -> None:
    """Each variant beside its experiment."""
    if not (pairs := results.rows("comparisons", design="unseen_groups")):
        return
    finals = {(row["experiment"], row["model"]) for row in results.rows("accuracy", is_final=True)}
    held_out = results.rows("accuracy", design="unseen_groups")
    scores = {row["experiment"]: row for row in held_out if (row["experiment"], row["model"]) in finals}
    bases = {name: own.base.name for name, own in study.experiments.items() if own.base}
    pairs = [row for row in pairs if bases.get(row["other"]) == row["experiment"]]
    pairs = [row for row in pairs if {row["experiment"], row["other"]} <= scores.keys()]
    headers = "Variant, on unseen groups", "Accuracy", "Difference", "Labels won, lost*", "McNemar p*"
    table = Table(*headers, box=box.SIMPLE_HEAD, pad_edge=False)
    for pair in sorted(pairs, key=lambda row: (row["experiment"], -scores[row["other"]]["overall_accuracy"])):
        base, variant = scores[pair["experiment"]], scores[pair["other"]]
        table.add_row(
            pair["other"],
            _with_spread(variant),
            f"{100 * (variant['overall_accuracy'] - base['overall_accuracy']):+.1f}",
            f"{pair['n_only_other_right']:,}, {pair['n_only_right']:,}",
            p_value(pair["mcnemar_p"]),
        )
    if pairs:
        console.print(table)
        console.print("  * On the labels that both tested, each counted once however many samples it has.\n")


def _with_spread(row: Row) -> str:
    spread = row["overall_accuracy_spread"]
    return percent(row["overall_accuracy"], 1) + ("" if spread is None else f" ± {100 * spread:.1f}")

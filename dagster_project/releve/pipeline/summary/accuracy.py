"""How good an experiment is, in a few lines."""

from duckdb import DuckDBPyConnection
from rich import box
from rich.console import Console
from rich.table import Table

from releve.warehouse.errors import listing
from releve.warehouse.study import Study

_DESIGNS = {
    "unseen_groups": "on groups that the models never saw",
    "test_labels": "on the test-only labels",
    "out_of_bag": "out of bag, resampling whole groups",
    "other_years": "on the training groups in other years (no test of new ground)",
    "random_pixels": "on a random split of the samples (optimistic, since neighbours test each other)",
}
_MOST_YEARS = 6


def print_choice(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        f"select model, learner, feature_set, weight from model_choice where {of_experiment} order by weight desc"
    )
    by_model: dict[str, list[tuple[str, str, float]]] = {}
    for model, *candidate in rows.fetchall():
        by_model.setdefault(model, []).append(tuple(candidate))
    for model, tried in sorted(by_model.items())[:_MOST_YEARS]:
        chosen = ", ".join(
            f"{learner} on {features} features ({weight:.0%})" for learner, features, weight in tried if weight
        )
        console.print(f"  Chosen{f' for {model}' * (len(by_model) > 1)} among {len(tried)} candidates: {chosen}")


def print_applicability(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        "select year, sum(outside.area_m2) / sum(whole.area_m2) from inapplicable_areas as outside "
        "join class_areas as whole using (experiment, sensor, year, status) "
        f"where {of_experiment} and zone = 'all' and outside.class is not distinct from whole.class group by "
        "year order by year"
    ).fetchall()
    if rows:
        shares = listing((f"{share:.0%} in {year}" for year, share in rows), _MOST_YEARS)
        console.print(f"  Unlike any training sample, so that this accuracy does not hold there: {shares}")


def print_rounds(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        "select scored_on, year, max(n), list(overall_accuracy order by round) from correction_rounds "
        f"where {of_experiment} and is_final group by scored_on, sample, year having count(*) > 1 order by year"
    )
    for evidence, year, n, scores in rows.fetchall():
        steps = " → ".join(f"{score:.1%}" for score in scores if score is not None)
        console.print(f"  Accuracy by round of corrections, on {n:,} places of {year} ({evidence}): {steps}")


def print_agreement(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        f"select distinct sample, year, overall_agreement, n from agreement where {of_experiment} and n > 0 "
        "order by all"
    )
    for sample, year, share, n in rows.fetchall():
        console.print(f"  Agreement with the interpreted sample {sample} in {year}: {share:.1%} of {n:,} places")


def print_accuracy(db: DuckDBPyConnection, of_experiment: str, console: Console) -> None:
    rows = db.execute(
        "select design, overall_accuracy, overall_accuracy_low, overall_accuracy_high, kappa, macro_f1, n, n_groups, "
        "accepted_share, accepted_overall_accuracy from accuracy "
        f"where {of_experiment} and model in (select model from accuracy where {of_experiment} and is_final) "
        "order by is_final desc, design = 'random_pixels', design desc"
    ).fetchall()
    for design, accuracy, low, high, kappa, f1, n, groups, share, accepted in rows:
        console.print(
            f"  Accuracy {_DESIGNS[design]}: {accuracy:.1%} (95% interval {low:.1%} to {high:.1%})\n"
            f"    kappa {'undefined' if kappa is None else f'{kappa:.3f}'}, macro F1 {f1:.3f}, "
            f"{n:,} samples in {groups:,} groups"
            + (f"; {accepted:.1%} on the {share:.0%} that are not rejected" if 0 < share < 1 else "")
        )
    members = db.execute(
        "select model, overall_accuracy, overall_accuracy_spread, macro_f1, macro_f1_spread, n_repeats from accuracy "
        f"where {of_experiment} and design = 'unseen_groups' and n_repeats > 1 order by overall_accuracy desc, model"
    )
    for model, accuracy, spread, f1, f1_spread, repeats in members.fetchall():
        console.print(
            f"    {model}, over {repeats} repeats: {_with_spread(accuracy, spread)}, macro F1 {f1:.3f} ± "
            f"{f1_spread:.3f}"
        )
    if not rows:
        console.print("  Not validated: no class has two groups to hold one out. The map's accuracy is unknown.")


def print_comparisons(db: DuckDBPyConnection, study: Study, console: Console) -> None:
    """Each variant beside its experiment."""
    table = Table(
        "Variant, on unseen groups",
        "Accuracy",
        "Difference",
        "Labels won, lost*",
        "McNemar p*",
        box=box.SIMPLE_HEAD,
        pad_edge=False,
    )
    rows = db.execute(
        "with finals as (from accuracy semi join (from accuracy where is_final) using (experiment, model) "
        "where design = 'unseen_groups') "
        "select pair.experiment, pair.other, other.overall_accuracy, other.overall_accuracy_spread, "
        "other.overall_accuracy - base.overall_accuracy, pair.n_only_other_right, pair.n_only_right, "
        "pair.mcnemar_p from comparisons as pair "
        "join finals as base on pair.experiment = base.experiment "
        "join finals as other on pair.other = other.experiment "
        "where pair.design = 'unseen_groups' order by pair.experiment, other.overall_accuracy desc"
    )
    for experiment, other, accuracy, spread, difference, won, lost, p_value in rows.fetchall():
        if other in study.experiments and (base := study.experiments[other].base) and base.name == experiment:
            table.add_row(
                other,
                _with_spread(accuracy, spread),
                f"{100 * difference:+.1f}",
                f"{won:,}, {lost:,}",
                "" if p_value is None else f"{p_value:.2g}",
            )
    if table.rows:
        console.print(table)
        console.print("  * On the labels that both tested, each counted once however many samples it has.\n")


def _with_spread(mean: float, spread: float | None) -> str:
    return f"{mean:.1%}" + ("" if spread is None else f" ± {100 * spread:.1f}")

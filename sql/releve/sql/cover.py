"""Cover in patches, and the class that rules give each. The columns are named by the study."""

from collections.abc import Mapping, Sequence

from releve.sql import identifier, literal
from releve.sql.expressions import Expression


def cover_query(shares: Mapping[str, Expression], rules: Sequence[tuple[str, Expression]]) -> str:
    """One row per patch with a value, from `observed`: a row for each of its cells (patch, value, is_built).

    Shares are percentages of the cells that were seen. A building was seen, and counts in no share.
    """
    n_seen = "count_if(value is not null or is_built)"
    percentages = ", ".join(
        f"100 * count(*) filter (where value is not null and not is_built and ({share.sql})) / {n_seen} "
        f"as {identifier(name)}"
        for name, share in shares.items()
    )
    first_match = " ".join(f"when ({rule.sql}) then {literal(name)}" for name, rule in rules)
    return f"""
        with cover as (
            select
                patch as _patch,
                {n_seen} / count(*) as covered,
                {percentages}
            from observed
            group by observed.patch
            having count(observed.value) > 0
        )

        select *, case {first_match} end as class from cover
    """

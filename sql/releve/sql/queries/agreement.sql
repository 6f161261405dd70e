-- One row per sample, year and class. Reads band_counts.
with totals as (
    select
        "sample",
        year,
        class,
        sum(n) as n,
        sum(n_mapped) as n_mapped,
        sum(n_reference) as n_reference,
        sum(n_agreed) as n_agreed
    from band_counts
    group by "sample", year, class
)

select
    *,
    n_agreed / nullif(n_mapped, 0) as users_agreement,
    n_agreed / nullif(n_reference, 0) as producers_agreement,
    sum(n_agreed) over (partition by "sample", year) / n as overall_agreement
from totals

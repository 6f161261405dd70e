-- One row per zone and outcome. Reads tile_counts (zone, outcome, n_cells, area_m2) and outcomes.
with totals as (
    select
        zone,
        outcome,
        sum(n_cells) as n_cells,
        fsum(area_m2) as area_m2
    from tile_counts
    group by zone, outcome
)

select
    totals.zone,
    outcomes.class,
    outcomes.status,
    outcomes.reason,
    totals.n_cells,
    totals.area_m2,
    totals.area_m2 / fsum(totals.area_m2) over (partition by totals.zone) as share
from totals
inner join outcomes on totals.outcome = outcomes.outcome

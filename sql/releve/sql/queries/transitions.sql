-- One row per zone and pair of classes, on ground that both maps observed. A null class is rejected ground.
-- Reads tile_counts (a pair of years and of outcomes in each row) and outcomes.
with observed as (
    select * from outcomes
    where status in ('classified', 'rejected')
)

select
    counts.zone,
    counts.year_from,
    counts.year_to,
    counts.sensor_from,
    counts.sensor_to,
    earlier.class as class_from,
    later.class as class_to,
    case
        when earlier.class = later.class then 'stable'
        when earlier.class != later.class then 'shift'
        when earlier.class is not null then 'disturbance'
        when later.class is not null then 'recovery'
        else 'rejected'
    end as kind,
    sum(counts.n_cells) as n_cells,
    fsum(counts.area_m2) as area_m2
from tile_counts as counts
inner join observed as earlier on counts.outcome_from = earlier.outcome
inner join observed as later on counts.outcome_to = later.outcome
group by
    counts.zone, counts.year_from, counts.year_to, counts.sensor_from, counts.sensor_to, earlier.class, later.class

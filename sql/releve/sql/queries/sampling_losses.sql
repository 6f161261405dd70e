-- One row per label and step at which it lost cells or was left out.
-- Reads labels, outcomes (of their cells), cell_less (labels that gave no cell) and reasons.
with lost as (
    select
        object_id,
        lost_at as step,
        sum(stands_for) as n_cells,
        min(rival_id) as rival_id
    from outcomes
    where lost_at is not null
    group by object_id, lost_at
    union all by name
    select * from cell_less
),

sampled as (
    select distinct object_id from outcomes
    where lost_at is null
)

select
    lost.object_id,
    labels.source,
    labels.source_row,
    labels.class,
    lost.step,
    lost.n_cells,
    concat(reasons.reason, ' The other is object ' || lost.rival_id || '.') as reason,
    sampled.object_id is null
    and reasons.position = max(reasons.position) over (partition by lost.object_id) as is_left_out
from lost
inner join labels on lost.object_id = labels.object_id
inner join reasons on lost.step = reasons.step
left join sampled on lost.object_id = sampled.object_id

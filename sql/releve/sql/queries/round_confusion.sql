-- One row per round and place that every round was scored on, in the columns that class_accuracy_of groups by.
-- A label that a correction replaced thus drops out of the earlier rounds too. Reads kept and sampled.
with shared as (
    select * from kept
    qualify
        count(*) over (partition by scored_on, "sample", year, place)
        = count(distinct round) over (partition by scored_on, "sample", year)
)

select
    shared.scored_on as design,
    shared.sample as model,
    shared.year,
    shared.round as repeat,
    shared.n_corrections,
    coalesce(shared.reference::varchar, sampled.reference::varchar) as reference,
    coalesce(shared.predicted::varchar, '') as predicted,
    coalesce(sampled.weight, 1) as n
from shared
left join sampled
    on shared.sample = sampled.sample::varchar and shared.year = sampled.year and shared.place = sampled.id::varchar
where shared.scored_on != 'sample' or sampled.weight is not null

-- One row per group and repeat: its fold. Reads group_classes (group_id, class).
-- Groups are dealt in turn, those of the rarest class first, so that each class spreads over the folds.
with pairs as (
    select distinct
        group_id,
        class
    from group_classes
),

rarity as (
    select
        group_id,
        class,
        count(*) over (partition by class) as n_groups
    from pairs
),

strata as (
    select
        group_id,
        min((n_groups, class)) as stratum
    from rarity
    group by group_id
),

repeats as (
    select unnest(range(1, $repeats + 1)) as repeat
)

select
    repeats.repeat,
    strata.group_id,
    1 + (
        repeats.repeat + row_number() over (
            partition by repeats.repeat
            order by strata.stratum, md5(concat_ws(' ', $seed, repeats.repeat, strata.group_id))
        )
    ) % $folds as fold
from strata
cross join repeats

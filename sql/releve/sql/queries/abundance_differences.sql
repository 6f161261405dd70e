-- One row per class and pair of drawn zones or, unless $in_pairs, per class and drawn zone against the whole area.
-- Reads abundance and zones.
with drawn as (
    select abundance.* from abundance
    inner join zones on abundance.zone = zones.zone
    where abundance.zone != 'all'
),

counterparts as (
    select
        *,
        zone as pairs_before
    from drawn
    where $in_pairs
    union all
    select
        *,
        null as pairs_before
    from abundance
    where zone = 'all' and not $in_pairs
)

select
    drawn.zone,
    counterparts.zone as other_zone,
    drawn.class,
    drawn.share,
    counterparts.share as other_share,
    drawn.share - counterparts.share as difference
from drawn
inner join counterparts on drawn.class = counterparts.class
where coalesce(drawn.zone < counterparts.pairs_before, true)

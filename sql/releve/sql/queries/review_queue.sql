-- One row per suspect label and uncertain place. The labels and each map take turns, so any head holds some of each.
with listed as (
    select
        * exclude (geometry),
        'confidently_misclassified' as reason,
        st_aswkb(geometry) as geometry
    from suspect_labels
    union all by name
    select * replace (st_aswkb(geometry) as geometry) from uncertain_places
)

select * replace (row_number() over (order by rank, object_id is null, year, sensor) as rank)
from listed

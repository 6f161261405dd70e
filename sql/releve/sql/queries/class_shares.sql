-- One row per zone and class: its share of the classified objects, and of their ground.
-- Reads class_areas, and object_counts (zone, class, n_objects).
with counts as (
    select
        zone,
        class,
        sum(n_objects) as n_objects
    from object_counts
    group by zone, class
),

areas as (
    select * from class_areas
    where status = 'classified'
),

both_kinds as (
    select
        coalesce(counts.zone, areas.zone) as zone,
        coalesce(counts.class, areas.class) as class,
        coalesce(counts.n_objects, 0) as n_objects,
        coalesce(areas.area_m2, 0) as area_m2
    from counts
    full join areas on counts.zone = areas.zone and counts.class = areas.class
)

select
    *,
    n_objects / nullif(sum(n_objects) over (partition by zone), 0) as share_by_count,
    area_m2 / nullif(fsum(area_m2) over (partition by zone), 0) as share_by_area
from both_kinds

-- One row per zone and each of $classes, also where the zone lacks it. Reads class_areas of one map.
with zone_names as (
    select distinct zone from class_areas
),

counted as (
    select unnest($classes::varchar[]) as class
),

areas as (
    select
        zone_names.zone,
        counted.class,
        coalesce(class_areas.area_m2, 0) as area_m2
    from zone_names
    cross join counted
    left join class_areas
        on zone_names.zone = class_areas.zone and counted.class = class_areas.class
)

select
    zone,
    class,
    area_m2,
    area_m2 / nullif(fsum(area_m2) over (partition by zone), 0) as share
from areas

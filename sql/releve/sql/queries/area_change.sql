-- One row per zone, class and pair of years. Reads transitions, and parents (class, parent) to merge classes.
with sides as (
    select
        zone,
        year_from,
        year_to,
        sensor_from,
        sensor_to,
        unnest([class_from, class_to]) as class,
        unnest([area_m2, 0]) as area_from_m2,
        unnest([0, area_m2]) as area_to_m2
    from transitions
),

totals as (
    select
        sides.zone,
        sides.year_from,
        sides.year_to,
        sides.sensor_from,
        sides.sensor_to,
        coalesce(parents.parent, sides.class) as class,
        fsum(sides.area_from_m2) as area_from_m2,
        fsum(sides.area_to_m2) as area_to_m2
    from sides
    left join parents on sides.class = parents.class
    group by
        sides.zone, sides.year_from, sides.year_to, sides.sensor_from, sides.sensor_to,
        coalesce(parents.parent, sides.class)
)

select
    *,
    if(class is null, 'rejected', 'classified') as status,
    area_to_m2 - area_from_m2 as change_m2,
    100 * (area_to_m2 - area_from_m2) / nullif(area_from_m2, 0) as change_pct
from totals

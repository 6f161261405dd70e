-- One row per class that is mapped or interpreted in one year. Reads mapped and units.
with classes as (
    select
        class,
        area_m2
    from mapped
    union all
    select
        reference as class,
        0 as area_m2
    from units
)

select
    'area' as quantity,
    class,
    null::varchar as class_to,
    class as reference,
    1 as sign,
    sum(area_m2 order by area_m2) as mapped_area_m2
from classes
group by class

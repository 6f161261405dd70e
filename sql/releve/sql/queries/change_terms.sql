-- One row per pair of classes and quantity of change that it counts towards.
-- Reads mapped: every pair that is mapped or interpreted, with its mapped area.
with counted as (
    select
        pair,
        area_m2,
        class_to,
        unnest(['transition', 'gain', 'loss', 'net_change', 'net_change']) as quantity,
        unnest([class_from, class_to, class_from, class_to, class_from]) as class,
        unnest([1, 1, 1, 1, -1]) as sign,
        class_from != class_to as is_change
    from mapped
)

select
    quantity,
    class,
    if(quantity = 'transition', class_to, null) as class_to,
    pair as reference,
    sign,
    area_m2 as mapped_area_m2
from counted
where is_change or quantity = 'transition'
union all
-- The limits of a net change allow for missed gains and missed losses, even where only one of them was seen.
select distinct
    quantity,
    class,
    null as class_to,
    null as reference,
    -sign as sign,
    0 as mapped_area_m2
from counted
where is_change and quantity = 'net_change'

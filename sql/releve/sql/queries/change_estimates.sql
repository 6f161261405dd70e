-- One row per transition, and per class that changed for its gain, loss and net change.
-- Reads units (whose classes are pairs), strata, and mapped: every pair that is mapped or interpreted.
with counted as (
    select
        pair,
        area_m2,
        unnest(['transition', 'gain', 'loss', 'net_change', 'net_change']) as quantity,
        unnest([class_from, class_to, class_from, class_to, class_from]) as class,
        unnest([1, 1, 1, 1, -1]) as sign,
        class_from != class_to as is_change,
        class_to as later_class
    from mapped
),

terms as (
    select
        *,
        if(quantity = 'transition', later_class, null) as class_to
    from counted
    where is_change or quantity = 'transition'
),

by_stratum as (
    select
        terms.quantity,
        terms.class,
        terms.class_to,
        sampled.area_m2 * sum(sampled.share * terms.sign) as area_m2,
        sampled.variance_factor * (sum(sampled.share) - sum(sampled.share * terms.sign) ** 2) as variance
    from sampled_strata_of('units', 'strata') as sampled
    inner join terms on sampled.reference = terms.pair
    group by terms.quantity, terms.class, terms.class_to, sampled.stratum, sampled.area_m2, sampled.variance_factor
),

parts as (
    select * from by_stratum
    union all by name
    select
        quantity,
        class,
        class_to,
        sign * area_m2 as mapped_area_m2
    from terms
)

select
    quantity,
    class,
    class_to,
    coalesce(sum(area_m2), 0) as area_m2,
    sqrt(abs(sum(variance))) as area_se_m2,
    sum(mapped_area_m2) as mapped_area_m2
from parts
group by quantity, class, class_to

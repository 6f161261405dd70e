-- One row per quantity and class: its estimate, standard error and limits. Reads units, strata, and terms: the
-- reference classes that add to each quantity (sign 1) or take from it (sign -1).
-- Limits at $z standard errors would be far too narrow where a large stratum's sample holds little or none of a class.
-- So each stratum gets Wilson's interval, and the distances to their limits add up in squares.
with sampled as materialized (
    select * from sampled_strata_of('units', 'strata')
),

shares as (
    select
        terms.quantity,
        terms.class,
        terms.class_to,
        terms.sign,
        sampled.stratum,
        sampled.area_m2,
        sampled.variance_factor,
        coalesce(sum(sampled.share order by sampled.share) filter (where sampled.reference = terms.reference), 0)
            as share
    from terms
    cross join sampled
    group by all
),

wilson as (
    select
        *,
        $z * $z * variance_factor / area_m2 ** 2 as z2_over_n,
        sign * area_m2 * z2_over_n * (0.5 - share) / (1 + z2_over_n) as shift_m2,
        area_m2 * sqrt(greatest(z2_over_n * share * (1 - share), 0) + z2_over_n ** 2 / 4) / (1 + z2_over_n) as reach_m2
    from shares
),

by_stratum as (
    select
        quantity,
        class,
        class_to,
        stratum,
        sum(share) > 0 as is_seen,
        sum(sign * share * area_m2) as stratum_m2,
        -- A unit that is a gain is no loss, so their difference varies more than the two do by themselves.
        if(count(*) = 2, 2 * variance_factor * product(share), 0) as joint_variance,
        sum(variance_factor * share * (1 - share)) + joint_variance as variance,
        sum((reach_m2 - shift_m2) ** 2) + $z * $z * joint_variance as squared_below,
        sum((reach_m2 + shift_m2) ** 2) + $z * $z * joint_variance as squared_above
    from wilson
    group by quantity, class, class_to, stratum, variance_factor
),

estimated as (
    select
        quantity,
        class,
        class_to,
        sum(stratum_m2 order by stratum) as area_m2,
        -- What the sample missed is rare, not certain to be absent.
        if(bool_or(is_seen), sqrt(greatest(sum(variance order by stratum), 0)), null) as area_se_m2,
        area_m2 - sqrt(sum(squared_below order by stratum)) as lowest_m2,
        if(quantity = 'net_change', lowest_m2, greatest(lowest_m2, 0)) as area_low_m2,
        area_m2 + sqrt(sum(squared_above order by stratum)) as area_high_m2
    from by_stratum
    group by quantity, class, class_to
)

select
    estimated.*,
    sum(terms.sign * terms.mapped_area_m2 order by terms.reference) as mapped_area_m2
from estimated
inner join terms
    on
        estimated.quantity = terms.quantity and estimated.class = terms.class
        and estimated.class_to is not distinct from terms.class_to
group by all

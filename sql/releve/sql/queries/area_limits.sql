-- One row per estimate, with limits $z standard errors to either side. Only a net change can be below 0.
with limited as (
    select
        *,
        area_m2 - $z * area_se_m2::double as lowest
    from estimates
)

select
    *,
    if(lowest < 0 and quantity != 'net_change', 0, lowest) as area_low_m2,
    area_m2 + $z * area_se_m2::double as area_high_m2
from limited

-- One row per class that is mapped or interpreted in one year. Reads units, strata and mapped.
with mapped_classes as (
    select
        class,
        sum(area_m2 order by area_m2) as area_m2
    from mapped
    group by class
)

select
    'area' as quantity,
    coalesce(estimated.class, mapped_classes.class) as class,
    null::varchar as class_to,
    coalesce(estimated.area_m2, 0) as area_m2,
    -- A class that the sample missed is rare, not certain to be absent.
    if(estimated.area_m2 > 0, estimated.area_se_m2, null) as area_se_m2,
    coalesce(mapped_classes.area_m2, 0) as mapped_area_m2
from estimate_areas('units', 'strata') as estimated
full outer join mapped_classes on estimated.class = mapped_classes.class

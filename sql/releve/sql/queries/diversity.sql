-- One row per zone. Reads abundance (zone, class, area_m2), and the same as communities (zone, class, n).
with totals as (
    select
        zone,
        fsum(area_m2 order by class) as area_m2
    from abundance
    group by zone
)

select
    indices.*,
    totals.area_m2
from diversity_of('communities') as indices
inner join totals on indices.zone = totals.zone

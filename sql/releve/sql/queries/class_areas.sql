-- One row per zone, class and status.
select
    zone,
    class,
    status,
    sum(n_cells) as n_cells,
    fsum(area_m2) as area_m2,
    fsum(share) as share
from outcome_areas
group by zone, class, status

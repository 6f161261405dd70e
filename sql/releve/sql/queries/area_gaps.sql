-- One row per zone whose areas do not add up to it. There must be none.
-- Reads expected: each zone's area from its polygon, and how far the cells along its edge can differ from that.
with totals as (
    select
        zone,
        sum(n_cells) as n_cells,
        sum(area_m2) as area_m2
    from class_areas
    group by zone
)

select
    format(
        'The areas of zone {} add up to {:,.0f} m² in {:,} cells, and its polygon has {:,.0f} m²{}.',
        expected.zone,
        coalesce(totals.area_m2, 0),
        coalesce(totals.n_cells, 0),
        expected.area_m2,
        coalesce(' and the map ' || expected.n_cells || ' cells', '')
    ) as problem
from expected
left join totals on expected.zone = totals.zone
where abs(coalesce(totals.area_m2, 0) - expected.area_m2) > expected.margin_m2 or totals.n_cells != expected.n_cells
order by expected.zone

-- One row per site: its type, its area, and whether it lies in the region.
-- Official figures come before those of the boundary, whose shape is in the equal-area EPSG:3035.
with outlines as (
    select
        site_code,
        max(nullif(site_type, '')) as site_type,
        st_union_agg(st_makevalid(st_geomfromwkb(shape))) as outline
    from boundaries
    group by site_code
),

official as (
    select
        site_code::varchar as site_code,
        max(nullif(site_type::varchar, '')) as site_type,
        max(area_ha) filter (where area_ha > 0) as area_ha
    from site_table
    group by site_code
),

-- The point moves to the region's CRS, since the region's long edges would bend in any other.
inner_points as (
    select
        site_code,
        st_transform(st_pointonsurface(outline), 'EPSG:3035', getvariable('region_crs'), true) as inner_point
    from outlines
),

in_region as (
    select distinct inner_points.site_code
    from inner_points
    inner join region on st_intersects(inner_points.inner_point, st_geomfromwkb(region.shape::blob))
)

select
    outlines.site_code,
    coalesce(official.site_type, outlines.site_type, 'unknown') as site_type,
    coalesce(official.area_ha, st_area(outlines.outline) / 10000) as area_ha,
    not exists (select 1 from region) or in_region.site_code is not null as is_in_region
from outlines
left join official on outlines.site_code = official.site_code
left join in_region on outlines.site_code = in_region.site_code

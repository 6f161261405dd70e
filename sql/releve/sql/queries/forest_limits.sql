-- One row per year and zone. Reads tile_levels: cells and forest cells by year, zone and whole metre of elevation.
-- The main belt is the span of elevations in which forest most exceeds $share_pct of the ground. The limit is its top.
-- Stray forest above it adds less than the open ground between takes away. Whole numbers keep ties exact.
with levels as (
    select
        year,
        zone,
        level_m,
        sum(n_forest) as n_forest,
        sum(100 * n_forest - $share_pct * n_cells) as excess,
        fsum(forest_area_m2) as forest_area_m2,
        fsum(area_m2) as area_m2
    from tile_levels
    group by year, zone, level_m
),

every_metre as (
    select
        year,
        zone,
        unnest(generate_series(min(level_m), max(level_m))) as level_m
    from levels
    group by year, zone
),

profiles as (
    select
        every_metre.*,
        coalesce(levels.excess, 0) as excess
    from every_metre
    left join levels
        on every_metre.year = levels.year and every_metre.zone = levels.zone and every_metre.level_m = levels.level_m
),

-- Two moving sums in a row weigh the ground by a triangle.
smoothed_once as (
    select * replace (sum(excess) over nearby as excess) from profiles
    window nearby as (partition by year, zone order by level_m rows between $reach preceding and $reach following)
),

smoothed as (
    select * replace (sum(excess) over nearby as excess) from smoothed_once
    window nearby as (partition by year, zone order by level_m rows between $reach preceding and $reach following)
),

running as (
    select
        *,
        sum(excess) over (partition by year, zone order by level_m) as excess_below,
        min(if(excess < 0, level_m, null)) over (partition by year, zone order by level_m desc) as next_open_m
    from smoothed
),

belts as (
    select
        *,
        excess_below - least(min(excess_below) over (partition by year, zone order by level_m), 0) as belt_excess
    from running
),

tops as (
    select
        year,
        zone,
        (level_m + 1 + next_open_m) / 2 as limit_m
    from belts
    where excess > 0
    qualify row_number() over (partition by year, zone order by belt_excess desc, level_m asc) = 1
),

ranked as (
    select
        *,
        100 * sum(n_forest) over (partition by year, zone order by level_m)
        >= $percentile * sum(n_forest) over (partition by year, zone) as is_high
    from levels
),

totals as (
    select
        year,
        zone,
        min(level_m + 0.5) filter (where is_high and n_forest > 0) as high_m,
        fsum(forest_area_m2 order by level_m) as forest_area_m2,
        fsum(area_m2 order by level_m) as area_m2
    from ranked
    group by year, zone
)

select
    totals.*,
    tops.limit_m,
    case
        when tops.zone is null then 'Forest covers too little of the ground at every elevation.'
        when tops.limit_m is null then 'The forest reaches the top of the zone.'
    end as reason
from totals
left join tops on totals.year = tops.year and totals.zone = tops.zone

-- One row per measure and threshold, at about every twentieth of the map.
-- Reads layer_counts (measure, hundredths, area_m2) and judged, the predictions behind the headline.
with levels as (
    select
        measure,
        hundredths,
        sum(area_m2) as area_m2,
        -- The best ground comes first.
        if(measure = 'confidence', -hundredths, hundredths) as doubt
    from layer_counts
    group by measure, hundredths
),

kept as (
    select
        *,
        sum(area_m2) over (partition by measure order by doubt)
        / sum(area_m2) over (partition by measure) as map_share
    from levels
),

thresholds as (
    select * from kept
    qualify row_number() over (partition by measure, floor(20 * map_share + 1e-9) order by doubt) = 1
),

answers as (
    select
        unnest(['confidence', 'dissimilarity']) as measure,
        unnest([-round(100 * confidence), least(round(100 * dissimilarity), 250)]) as doubt,
        reference = predicted as is_right
    from judged
),

tallies as (
    select
        measure,
        doubt,
        count(*) as n,
        count(*) filter (where is_right) as n_right
    from answers
    group by measure, doubt
)

select
    thresholds.measure,
    thresholds.hundredths / 100 as threshold,
    round(thresholds.map_share, 6) as map_share,
    coalesce(sum(tallies.n), 0) as n,
    coalesce(sum(tallies.n), 0) / (select count(*) from judged) as sample_share,
    sum(tallies.n_right) / sum(tallies.n) as overall_accuracy
from thresholds
left join tallies on thresholds.measure = tallies.measure and thresholds.doubt >= tallies.doubt
group by thresholds.measure, thresholds.hundredths, thresholds.map_share

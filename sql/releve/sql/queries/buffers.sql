-- One row per class that trains in folds: its buffer, and what that costs.
-- Reads gaps: each training sample's distance from the nearest test sample, in each fold.
with ranked as (
    select
        class,
        gap_m,
        row_number() over (partition by repeat, fold order by gap_m)
        / count(*) over (partition by repeat, fold) as share_of_fold,
        row_number() over (partition by repeat, fold, class order by gap_m)
        / count(*) over (partition by repeat, fold, class) as share_of_class
    from gaps
    where fold > 0
),

-- The distance of the nearest sample that some fold cannot spare.
caps as (
    select
        class,
        least(
            min(min(gap_m) filter (where share_of_fold > $most_of_fold)) over (),
            min(gap_m) filter (where share_of_class > $most_of_class)
        ) as cap_m
    from ranked
    group by class
),

buffers as (
    select
        class,
        greatest($least_m, least($wanted_m, floor(cap_m * 100 - 0.5) / 100)) as buffer_m
    from caps
)

select
    buffers.class,
    buffers.buffer_m,
    count(*) as n_samples,
    count(*) filter (where gaps.gap_m <= buffers.buffer_m and buffers.buffer_m > 0) as n_left_out
from buffers
inner join gaps on buffers.class = gaps.class
where gaps.fold > 0
group by buffers.class, buffers.buffer_m
order by buffers.class

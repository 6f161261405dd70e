-- One row per step from labels to training samples. Reads label_problems and steps.
with removed as (
    select
        step,
        count(distinct object_id) filter (where is_left_out) as n_labels_left_out,
        coalesce(sum(n_cells), 0) as n_cells_removed
    from label_problems
    group by step
    union all
    select
        'percentile_filter' as step,
        0 as n_labels_left_out,
        $n_filtered as n_cells_removed
)

select
    steps.step,
    removed.n_labels_left_out,
    removed.n_cells_removed,
    row_number() over (order by steps.position) as position
from steps
inner join removed on steps.step = removed.step
where removed.n_labels_left_out + removed.n_cells_removed > 0

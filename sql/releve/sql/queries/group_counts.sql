-- One row per model, design, group and class: what intervals resample. Counts are means over the repeats.
with sides as (
    select
        model,
        design,
        group_id,
        count(distinct repeat) over (partition by model, design) as n_repeats,
        unnest([reference, predicted]) as class,
        unnest([1, 0]) as is_reference,
        reference = predicted as is_correct
    from predictions
)

select
    model,
    design,
    group_id,
    class,
    sum(is_reference * is_correct::integer) / n_repeats as n_correct,
    sum(is_reference) / n_repeats as n_reference,
    sum(1 - is_reference) / n_repeats as n_predicted
from sides
group by model, design, n_repeats, group_id, class
order by model, design, group_id, class

-- One row per model, design and class, also for a class that was trained on and never tested.
with scores as (
    select * from class_accuracy_of('confusion')
),

matrices as (
    select
        model,
        design,
        count(distinct repeat) as n_repeats
    from scores
    group by model, design
),

classes as (
    select class from samples
    group by class
)

select
    matrices.model,
    matrices.design,
    classes.class,
    coalesce(sum(scores.n_reference), 0) > 0 as is_validated,
    coalesce(sum(scores.n_reference), 0) / matrices.n_repeats as n_reference,
    coalesce(sum(scores.n_predicted), 0) / matrices.n_repeats as n_predicted,
    if(is_validated, avg(scores.users_accuracy), null) as users_accuracy,
    avg(scores.producers_accuracy) as producers_accuracy,
    if(is_validated, avg(scores.f1), null) as f1,
    if(is_validated, stddev_samp(scores.f1), null) as f1_spread
from matrices
cross join classes
left join scores
    on matrices.model = scores.model and matrices.design = scores.design and classes.class = scores.class
group by matrices.model, matrices.design, matrices.n_repeats, classes.class

-- One row per labelled class: the number of groups that it trains on.
with trained as (
    select
        samples.class,
        count(distinct samples.group_id) as n_groups
    from samples
    semi join training_samples on samples.sample_id = training_samples.sample_id
    group by samples.class
)

select
    objects.class,
    coalesce(any_value(trained.n_groups), 0) as n_groups
from objects
left join trained on objects.class = trained.class
group by objects.class
order by objects.class

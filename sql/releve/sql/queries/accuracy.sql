-- One row per model and design. Each repeat is scored by itself, and the scores are averaged.
with accepted as (
    select * replace (n_accepted as n) from confusion
),

on_all as (
    select * from accuracy_of('confusion')
),

on_accepted as (
    select * from accuracy_of('accepted')
)

select
    on_all.model,
    on_all.design,
    avg(on_all.n) as n,
    count(*) as n_repeats,
    avg(on_all.overall_accuracy) as overall_accuracy,
    stddev_samp(on_all.overall_accuracy) as overall_accuracy_spread,
    avg(on_all.kappa) as kappa,
    avg(on_all.macro_f1) as macro_f1,
    stddev_samp(on_all.macro_f1) as macro_f1_spread,
    avg(coalesce(on_accepted.n, 0) / on_all.n) as accepted_share,
    avg(on_accepted.overall_accuracy) as accepted_overall_accuracy,
    avg(on_accepted.kappa) as accepted_kappa,
    avg(on_accepted.macro_f1) as accepted_macro_f1
from on_all
left join on_accepted
    on on_all.model = on_accepted.model and on_all.design = on_accepted.design and on_all.repeat = on_accepted.repeat
group by on_all.model, on_all.design

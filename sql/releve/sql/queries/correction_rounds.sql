-- One row per kind of evidence, sample, year and round. Reads round_cells, in which '' is no mapped class.
with scores as (
    select
        design,
        model,
        year,
        repeat,
        sum(n_correct) / sum(n_reference) as overall_accuracy,
        avg(f1) filter (where class != '') as macro_f1
    from class_accuracy_of('round_cells')
    group by design, model, year, repeat
),

sizes as (
    select
        design,
        model,
        year,
        repeat,
        min(n_corrections) as n_corrections,
        count(*) as n,
        count(*) over (partition by design, model, year) > 1 as compares_rounds
    from round_cells
    group by design, model, year, repeat
)

select
    sizes.design as scored_on,
    nullif(sizes.model, '') as "sample",
    sizes.year,
    sizes.repeat as round,
    rank() over (
        order by sizes.compares_rounds desc, list_position(['sample', 'test_labels', 'unseen_groups'], sizes.design) asc
    ) = 1 as is_final,
    sizes.n_corrections,
    sizes.n,
    round(scores.overall_accuracy, 10) as overall_accuracy,
    round(scores.macro_f1, 10) as macro_f1
from sizes
inner join scores
    on
        sizes.design = scores.design and sizes.model = scores.model
        and sizes.year = scores.year and sizes.repeat = scores.repeat
order by sizes.design, sizes.model, sizes.year, sizes.repeat

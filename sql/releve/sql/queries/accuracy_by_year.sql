-- One row per model, design, sensor and tested year.
with counts as (
    select
        model,
        design,
        repeat,
        sensor,
        year,
        reference,
        predicted,
        count(*) as n
    from predictions
    group by model, design, repeat, sensor, year, reference, predicted
)

select
    scores.model,
    scores.design,
    scores.sensor,
    scores.year,
    coalesce(models.year, if(len(models.train_years) = 1, models.train_years[1], null)) as train_year,
    avg(scores.n) as n,
    avg(scores.overall_accuracy) as overall_accuracy,
    avg(scores.kappa) as kappa,
    avg(scores.macro_f1) as macro_f1
from accuracy_of('counts') as scores
left join models on scores.model = models.model
group by scores.model, scores.design, scores.sensor, scores.year, train_year

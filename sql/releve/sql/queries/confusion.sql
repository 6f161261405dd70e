-- One row per model, design, repeat and pair of classes that occurs.
select
    model,
    design,
    repeat,
    reference,
    predicted,
    count(*) as n,
    count(*) filter (where is_accepted) as n_accepted
from predictions
group by model, design, repeat, reference, predicted

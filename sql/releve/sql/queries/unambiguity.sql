-- One row per class, case and tenth of confidence. Reads judged: the held-out predictions of one model and design.
with cases as (
    select
        reference as class,
        if(reference = predicted, 'a', 'b') as outcome_case,
        design,
        confidence
    from judged
    union all
    select
        predicted as class,
        'c' as outcome_case,
        design,
        confidence
    from judged
    where reference != predicted
)

select
    design,
    class,
    outcome_case,
    least(floor(confidence * 10), 9) / 10 as confidence_from,
    count(*) as n
from cases
group by design, class, outcome_case, confidence_from

-- One row per pair of experiments and design that both have, from their first repeat.
-- Reads predictions, samples, and finals (experiment, model, position).
with tested as (
    select
        finals.position,
        predictions.experiment,
        predictions.design,
        predictions.year,
        predictions.reference,
        predictions.predicted,
        samples.object_id,
        1 as n
    from predictions
    inner join finals on predictions.experiment = finals.experiment and predictions.model = finals.model
    inner join samples on predictions.experiment = samples.experiment and predictions.sample_id = samples.sample_id
    where predictions.repeat = 1 and predictions.design != 'other_years'
),

matrices as (
    select * exclude (year) from tested
),

scores as (
    select
        scored.*,
        finals.position
    from accuracy_of('matrices') as scored
    inner join finals on scored.experiment = finals.experiment
),

votes as (
    select
        position,
        design,
        object_id,
        year,
        reference = predicted as is_right,
        count(*) as n_votes
    from tested
    group by position, design, object_id, year, reference, predicted
),

-- The pixels of one label are no independent trials, so a label counts once: as right if its own class leads.
labels as (
    select
        position,
        design,
        object_id,
        year,
        max(n_votes * is_right::integer) > max(n_votes * (not is_right)::integer) as is_right
    from votes
    group by position, design, object_id, year
),

paired as (
    select
        own.position,
        other.position as other_position,
        own.design,
        count(*) as n_shared,
        count(*) filter (where own.is_right and not other.is_right) as n_only_right,
        count(*) filter (where other.is_right and not own.is_right) as n_only_other_right
    from labels as own
    inner join labels as other
        on own.design = other.design and own.object_id = other.object_id and own.year = other.year
    where own.position < other.position
    group by own.position, other.position, own.design
)

select
    own.experiment,
    other.experiment as other,
    own.design,
    own.overall_accuracy,
    other.overall_accuracy as other_overall_accuracy,
    own.kappa,
    other.kappa as other_kappa,
    kappa_z(own.kappa, own.kappa_variance, other.kappa, other.kappa_variance) as kappa_z,
    coalesce(paired.n_shared, 0) as n_shared,
    coalesce(paired.n_only_right, 0) as n_only_right,
    coalesce(paired.n_only_other_right, 0) as n_only_other_right
from scores as own
inner join scores as other on own.design = other.design and own.position < other.position
left join paired
    on own.position = paired.position and other.position = paired.other_position and own.design = paired.design

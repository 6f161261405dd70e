-- One row per sample, repeat and fold, before the buffer. Reads objects, samples, training_samples and folds.
with trainable as (
    select samples.* from samples
    semi join training_samples on samples.sample_id = training_samples.sample_id
),

-- Holding out the only group of a class would test a model that cannot know it.
unvalidated as (
    select class from trainable
    group by class
    having count(distinct group_id) = 1
),

dealt as (
    select
        folds.repeat,
        folds.fold,
        samples.sample_id,
        samples.group_id,
        samples.row,
        samples.col
    from samples
    inner join folds on samples.group_id = folds.group_id
    anti join unvalidated on samples.class = unvalidated.class
    -- Corrections were picked for being hard, so they would bias a score.
    anti join objects on samples.object_id = objects.object_id and starts_with(objects.source, 'reference/corrections/')
),

tests as (
    select * from dealt
    union all by name
    select
        1 as repeat,
        0 as fold,
        sample_id,
        group_id,
        row,
        col
    from samples
    where is_test_only
),

rounds as (
    select distinct
        repeat,
        fold
    from tests
),

trains as (
    select
        rounds.repeat,
        rounds.fold,
        trainable.sample_id,
        trainable.group_id
    from rounds
    inner join folds on rounds.repeat = folds.repeat and rounds.fold != folds.fold
    inner join trainable on folds.group_id = trainable.group_id
    -- Labels of two groups can share a cell, in one year or in two.
    anti join tests
        on
            rounds.repeat = tests.repeat and rounds.fold = tests.fold
            and trainable.row = tests.row and trainable.col = tests.col
)

select
    repeat,
    fold,
    sample_id,
    group_id,
    'train' as role
from trains
union all
select
    tests.repeat,
    tests.fold,
    tests.sample_id,
    tests.group_id,
    'test' as role
from tests
semi join trains on tests.repeat = trains.repeat and tests.fold = trains.fold

-- One row per sample, repeat and fold in which it takes part. Reads unbuffered, places, gaps and buffers.
with judged as (
    select
        gaps.*,
        -- Fold 0 is the final models, which train on everything.
        gaps.fold = 0 or buffers.buffer_m = 0 or gaps.gap_m > buffers.buffer_m as is_kept
    from gaps
    left join buffers on gaps.class = buffers.class
),

taught as (
    select
        repeat,
        fold,
        class,
        bool_or(is_kept) as is_kept
    from judged
    group by repeat, fold, class
),

tests as (
    select unbuffered.* from unbuffered
    inner join places on unbuffered.sample_id = places.sample_id
    semi join taught as any_class
        on unbuffered.repeat = any_class.repeat and unbuffered.fold = any_class.fold and any_class.is_kept
    -- Where the buffer took all of a class, its test would be of a model that cannot know it.
    anti join taught
        on
            unbuffered.repeat = taught.repeat and unbuffered.fold = taught.fold
            and places.class = taught.class and not taught.is_kept
    where unbuffered.role = 'test'
)

select * from tests
union all by name
select
    judged.repeat,
    judged.fold,
    places.sample_id,
    places.group_id,
    'train' as role
from judged
inner join places on judged.place = places.place
semi join tests on judged.repeat = tests.repeat and judged.fold = tests.fold
where judged.is_kept

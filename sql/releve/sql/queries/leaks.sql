-- One row per group or cell that is on both sides of a split. There must be none.
with sides as (
    select
        splits.repeat,
        splits.fold,
        splits.role,
        unnest([
            'Group ' || samples.group_id, 'The cell in row ' || samples.row || ', column ' || samples.col
        ]) as unit
    from splits
    inner join samples on splits.sample_id = samples.sample_id
)

select unit || ' both trains and tests in fold ' || fold || ' of repeat ' || repeat || '.' as problem
from sides
group by repeat, fold, unit
having min(role) != max(role)
order by problem

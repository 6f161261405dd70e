-- One row per label that is dealt into folds: its shape, and codes for its class and for any group but a block.
select
    st_aswkb(objects.geometry) as wkb,
    dense_rank() over (order by objects.class) as class_code,
    if(starts_with(objects.group_id, 'block '), -1, dense_rank() over (order by objects.group_id)) as group_code
from objects
semi join folds on objects.group_id = folds.group_id
where not starts_with(objects.source, 'reference/corrections/')
-- A plot that is drawn again for each year counts once.
qualify
    not starts_with(objects.group_id, 'shape ')
    or objects.object_id = min(objects.object_id) over (partition by objects.group_id, objects.class)

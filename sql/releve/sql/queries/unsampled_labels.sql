-- One row per label that no partition looked at, since it holds in none of their years.
select
    objects.object_id,
    objects.source,
    objects.source_row,
    objects.class,
    $step as step,
    $reason as reason,
    true as is_left_out,
    null as sensor,
    null as year,
    null as n_cells
from objects
anti join samples on objects.object_id = samples.object_id
anti join label_problems on objects.object_id = label_problems.object_id

-- One row per sample that the final models train on.
select sample_id
from samples
where
    not is_test_only
    and (
        list_contains($train_years, year)
        or object_id in (
            select objects.object_id from objects
            where starts_with(objects.source, 'reference/corrections/')
        )
    )
    -- A cell that tests in any year never trains.
    and not exists (
        select 1 from samples as held_out
        where held_out.is_test_only and held_out."row" = samples."row" and held_out.col = samples.col
    )

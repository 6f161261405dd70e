-- One row: the last round that has corrections, or 0, and how many of all rounds gave samples.
select
    coalesce(max(regexp_extract(source, '[0-9]+$')::integer), 0) as round,
    count(*) filter (where object_id in (select samples.object_id from samples)) as n_corrections
from objects
where starts_with(source, 'reference/corrections/')

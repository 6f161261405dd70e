-- One row: the number of cells whose dated labels give several classes within one year.
with changing as (
    select samples.year
    from samples
    inner join objects on samples.object_id = objects.object_id
    group by samples.sensor, samples.year, samples.row, samples.col
    having min(samples.class) != max(samples.class) and min(objects.date_from) != max(objects.date_from)
)

select count(*) as n from changing

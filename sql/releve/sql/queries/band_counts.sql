-- One row per sample, year, class and band of elevation, which is null where that is unknown. Reads places.
with classes as (
    select distinct
        "sample",
        year,
        unnest([reference, predicted]) as class
    from places
)

select
    places.sample,
    places.year,
    classes.class,
    floor(places.elevation / $width) * $width as elevation_from_m,
    elevation_from_m + $width as elevation_to_m,
    count(*) as n,
    count(*) filter (where places.predicted = classes.class) as n_mapped,
    count(*) filter (where places.reference = classes.class) as n_reference,
    count(*) filter (where places.predicted = classes.class and places.reference = classes.class) as n_agreed
from places
inner join classes on places.sample = classes.sample and places.year = classes.year
where classes.class is not null
group by places.sample, places.year, classes.class, elevation_from_m

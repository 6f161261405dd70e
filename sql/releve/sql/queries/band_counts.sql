-- One row per sample, year, class and band of elevation, which is null where that is unknown. Reads places.
with banded as (
    select
        *,
        floor(elevation / $width) * $width as elevation_from_m,
        elevation_from_m + $width as elevation_to_m
    from places
),

classes as (
    select distinct
        "sample",
        year,
        unnest([reference, predicted]) as class
    from places
)

select
    banded.sample,
    banded.year,
    classes.class,
    banded.elevation_from_m,
    banded.elevation_to_m,
    count(*) as n,
    count(*) filter (where banded.predicted = classes.class) as n_mapped,
    count(*) filter (where banded.reference = classes.class) as n_reference,
    count(*) filter (where banded.predicted = classes.class and banded.reference = classes.class) as n_agreed
from banded
inner join classes on banded.sample = classes.sample and banded.year = classes.year
where classes.class is not null
group by banded.sample, banded.year, classes.class, banded.elevation_from_m, banded.elevation_to_m

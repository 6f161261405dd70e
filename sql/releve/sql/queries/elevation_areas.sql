-- The rows of class_areas for the zones named "<one of $bands> <from> to <to>". Reads zones to pass over drawn ones.
with parts as (
    select
        *,
        string_split(zone, ' ') as words
    from class_areas
    where zone not in (select zones.zone from zones)
)

select
    zone,
    words[2]::double as elevation_from_m,
    words[4]::double as elevation_to_m,
    class,
    status,
    n_cells,
    area_m2,
    share,
    words[1] as bands
from parts
where list_contains($bands, words[1])

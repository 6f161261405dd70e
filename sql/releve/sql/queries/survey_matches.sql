-- One row per listed name and recorded taxon that it stands for: itself, or one of a lower rank.
with present as (
    select distinct taxon from covers
    where cover_pct > 0
)

select
    listed.kind,
    listed.place,
    listed.name,
    present.taxon
from listed
inner join present on starts_with(present.taxon || ' ', listed.taxon || ' ')

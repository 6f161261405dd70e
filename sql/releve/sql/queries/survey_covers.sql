-- One row per plot, year and taxon: its mean cover over the plot's visits, where an absence counts as 0.
with visits as (
    select
        plot_key,
        year,
        count(distinct visit) as n_visits
    from records
    group by plot_key, year
),

-- A row that was entered twice must not double the cover.
sightings as (
    select
        plot_key,
        year,
        taxon,
        max(cover_pct) as cover_pct
    from records
    group by plot_key, year, visit, taxon
)

select
    sightings.plot_key,
    sightings.year,
    sightings.taxon,
    visits.n_visits,
    fsum(sightings.cover_pct) / visits.n_visits as cover_pct
from sightings
inner join visits on sightings.plot_key = visits.plot_key and sightings.year = visits.year
group by sightings.plot_key, sightings.year, sightings.taxon, visits.n_visits

-- One row per plot and year: its phase, and what it offers the target species.
-- Reads covers, matches, phases and rules.
with plots as (
    select
        plot_key,
        year,
        max(n_visits) as n_visits,
        count(*) filter (where cover_pct > 0) as n_species
    from covers
    group by plot_key, year
),

-- A species that is listed beside its genus counts once.
members as (
    select distinct
        kind,
        place,
        taxon
    from matches
),

-- Rounded, so that a mean of thirds still meets the threshold that it equals.
sums as (
    select
        covers.plot_key,
        covers.year,
        members.kind,
        members.place,
        count(*) as n_species,
        round(fsum(covers.cover_pct), 9) as cover_pct
    from covers
    inner join members on covers.taxon = members.taxon
    where covers.cover_pct > 0
    group by covers.plot_key, covers.year, members.kind, members.place
),

met as (
    select
        sums.plot_key,
        sums.year,
        max(sums.place) as place,
        arg_max(sums.cover_pct, sums.place) as indicator_cover_pct
    from sums
    inner join phases on sums.place = phases.place
    where sums.cover_pct >= phases.min_cover and sums.n_species >= phases.min_species
    group by sums.plot_key, sums.year
),

totals as (
    select
        plots.plot_key,
        plots.year,
        plots.n_visits,
        plots.n_species,
        coalesce(max(sums.cover_pct) filter (where sums.kind = 'invasive'), 0) as invasive,
        coalesce(max(sums.cover_pct) filter (where sums.kind = 'food'), 0) as food,
        coalesce(max(sums.cover_pct) filter (where sums.kind = 'avoided'), 0) as avoided
    from plots
    left join sums on plots.plot_key = sums.plot_key and plots.year = sums.year
    group by plots.plot_key, plots.year, plots.n_visits, plots.n_species
)

select
    totals.plot_key,
    totals.year,
    totals.n_visits,
    totals.n_species,
    phases.phase,
    phases.regeneration,
    met.indicator_cover_pct,
    rules.target,
    case when rules.has_invasive then totals.invasive end as invasive_cover_pct,
    case when rules.has_food then totals.food end as food_cover_pct,
    case when rules.has_avoided then totals.avoided end as avoided_cover_pct,
    case
        when rules.target is not null
            then
                (totals.food > 0 or not rules.has_food)
                and totals.food >= rules.min_food_cover
                and totals.avoided <= rules.max_avoided_cover
    end as is_suitable
from totals
cross join rules
left join met on totals.plot_key = met.plot_key and totals.year = met.year
left join phases on met.place = phases.place or (met.place is null and phases.is_fallback)
order by totals.plot_key, totals.year

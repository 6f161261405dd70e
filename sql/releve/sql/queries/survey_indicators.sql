-- One row per zone and phase. Reads class_areas, phases and zone_plots.
with zone_totals as (
    select
        zone,
        fsum(area_m2) as zone_area_m2,
        coalesce(fsum(share) filter (where status = 'rejected'), 0) as zone_rejected_share
    from class_areas
    group by zone
),

surveyed as (
    select
        zone,
        phase,
        count(*) as n_plots,
        favg(invasive_cover_pct) as invasive_cover_pct,
        avg(is_suitable::integer) as suitability
    from zone_plots
    group by zone, phase
),

crossed as (
    select
        zone_totals.*,
        phases.*,
        surveyed.invasive_cover_pct,
        surveyed.suitability,
        coalesce(surveyed.n_plots, 0) as n_plots,
        coalesce(class_areas.area_m2, 0) as class_area_m2,
        count(*) over same_class as n_class_phases,
        sum(surveyed.n_plots) over same_class as n_class_plots
    from zone_totals
    cross join phases
    left join surveyed on zone_totals.zone = surveyed.zone and phases.phase = surveyed.phase
    left join class_areas
        on zone_totals.zone = class_areas.zone and phases.class = class_areas.class
    window same_class as (partition by zone_totals.zone, phases.class)
),

-- The map cannot tell merged phases apart, so the zone's plots divide their class's area.
based as (
    select
        *,
        case
            when not is_mapped then 'not_mapped'
            when n_class_phases = 1 or class_area_m2 = 0 then 'mapped'
            when n_class_plots > 0 then 'apportioned'
            else 'no_plots'
        end as area_basis,
        case area_basis
            when 'mapped' then class_area_m2
            when 'apportioned' then class_area_m2 * n_plots / n_class_plots
        end as area_m2
    from crossed
)

select
    zone,
    position,
    phase,
    class,
    n_plots,
    area_m2,
    area_basis,
    zone_rejected_share,
    invasive_cover_pct,
    regeneration,
    suitability,
    area_m2 / zone_area_m2 as share
from based

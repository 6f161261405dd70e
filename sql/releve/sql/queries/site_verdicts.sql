-- One row per boundary: its site's dominant habitat, and the first rule that the site fails, if any.
-- `rules` holds the settings, in one row.
with excluded_prefixes as (
    select unnest(exclude_codes) as code_start
    from rules
),

excluded as (
    select distinct dominant.habitat_code
    from dominant_habitats as dominant
    inner join excluded_prefixes on starts_with(dominant.habitat_code, excluded_prefixes.code_start)
),

screened as (
    select
        sites.site_code,
        dominant.habitat_code,
        rules.min_sites,
        case
            when len(rules.types) > 0 and not list_contains(rules.types, sites.site_type)
                then ['site_type', format('The site is of type {}.', sites.site_type)]
            when not sites.is_in_region
                then ['region', 'The site lies outside the region.']
            when round(sites.area_ha, 6) < rules.min_area_ha
                then ['site_area', format('The site has only {:.1f} ha.', sites.area_ha)]
            when dominant.habitat_code is null
                then ['site_cover', 'The site lists no present habitat with a cover.']
            when dominant.cover_pct < rules.min_cover_pct
                then ['site_cover', format('Its main habitat covers only {:.1f}%.', dominant.cover_pct)]
            when dominant.is_tied
                then ['site_cover', 'Several habitats share the largest cover.']
            when rules.only_legend and not list_contains(rules.legend_codes, dominant.habitat_code)
                then ['site_habitat', format('Habitat {} is not in the legend.', dominant.habitat_code)]
            when not rules.only_legend and excluded.habitat_code is not null
                then ['site_habitat', format('Habitat {} is under exclude_codes.', dominant.habitat_code)]
        end as failure
    from sites
    cross join rules
    left join dominant_habitats as dominant on sites.site_code = dominant.site_code
    left join excluded on dominant.habitat_code = excluded.habitat_code
),

counted as (
    select
        site_code,
        habitat_code,
        min_sites,
        failure,
        count(*) filter (where failure is null) over (partition by habitat_code) as n_sites
    from screened
),

judged as (
    select
        site_code,
        habitat_code,
        case
            when failure is not null then failure
            when n_sites < min_sites
                then ['sites_per_class', format('Too few sites of {} qualify: {}.', habitat_code, n_sites)]
        end as failure
    from counted
)

select
    boundaries.source_row,
    judged.habitat_code,
    judged.failure[1] as step,
    judged.failure[2] as reason
from boundaries
inner join judged on boundaries.site_code = judged.site_code
order by boundaries.source_row

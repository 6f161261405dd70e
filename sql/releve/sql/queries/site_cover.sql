-- One row per site with a known cover: its dominant habitat, and the share of the site that it covers.
-- A site may list a habitat in several rows, which add up. Hectares come before percentages.
with covers as (
    select
        habitats.site_code,
        habitats.habitat_code,
        -- Rounded, so that exactly 75% is not lost to binary fractions.
        round(sum(coalesce(100 * nullif(habitats.cover_ha, 0) / sites.area_ha, habitats.cover_pct)), 6)
            as cover_pct
    from habitats
    inner join sites on habitats.site_code = sites.site_code
    where habitats.is_present and habitats.habitat_code != '' and habitats.site_code != ''
    group by habitats.site_code, habitats.habitat_code
),

largest as (
    select
        site_code,
        habitat_code,
        cover_pct
    from covers
    where cover_pct > 0
    qualify cover_pct = max(cover_pct) over (partition by site_code)
)

select
    site_code,
    min(habitat_code) as habitat_code,
    max(cover_pct) as cover_pct,
    count(*) > 1 as is_tied
from largest
group by site_code

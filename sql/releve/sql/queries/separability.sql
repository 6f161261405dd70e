-- One row per window, pair of classes and statistic.
-- Reads class_spectra, and band_windows: the features that are a band in a window.
with centres as (
    select
        class,
        feature,
        unnest(['mean', 'median']) as statistic,
        unnest([mean, median]) as centre
    from class_spectra
),

differences as (
    select
        a.feature,
        a.statistic,
        a.class as class_a,
        b.class as class_b,
        abs(a.centre - b.centre) as difference,
        abs(a.centre) + abs(b.centre) as magnitude
    from centres as a
    inner join centres as b on a.feature = b.feature and a.statistic = b.statistic and a.class < b.class
    where a.centre is not null and b.centre is not null
)

select
    band_windows.position,
    band_windows.window_name,
    differences.class_a,
    differences.class_b,
    differences.statistic,
    count(*) as n_bands,
    sqrt(sum(differences.difference * differences.difference order by differences.feature)) as euclidean,
    sum(
        if(differences.magnitude > 0, differences.difference / differences.magnitude, 0) order by differences.feature
    ) as canberra
from differences
inner join band_windows on differences.feature = band_windows.feature
group by all

-- One row per class and feature. Reads features: a class, and a column per feature.
with long as (
    unpivot features
    on columns(* exclude (class))
    into name feature value measured
)

select
    class,
    feature,
    count(*) as n,
    avg(measured) as mean,
    stddev_samp(measured) as spread,
    quantile_cont(measured, 0.05) as p05,
    median(measured) as median,
    quantile_cont(measured, 0.95) as p95
from long
group by class, feature

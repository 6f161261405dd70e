-- One row per class and status. Reads layer_counts (measure, outcome, hundredths, n_cells, area_m2) and outcomes.
select
    outcomes.class,
    outcomes.status,
    sum(layer_counts.n_cells * (layer_counts.hundredths > 100)::integer) as n_cells,
    fsum(layer_counts.area_m2 * (layer_counts.hundredths > 100)::integer) as area_m2,
    fsum(layer_counts.area_m2 * (layer_counts.hundredths > 100)::integer) / fsum(layer_counts.area_m2) as share
from layer_counts
inner join outcomes on layer_counts.outcome = outcomes.outcome
where layer_counts.measure = 'dissimilarity'
group by outcomes.class, outcomes.status

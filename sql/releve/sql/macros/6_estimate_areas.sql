-- One row per class: its area by the stratified estimator, with the finite-population correction.
create or replace macro estimate_areas(sample_table, strata_table) as table
    select
        class,
        sum(area_m2 * of_class) as area_m2,
        if(
            count(variance_factor) = count(*), sqrt(greatest(sum(variance_factor * of_class * (1 - of_class)), 0)), null
        ) as area_se_m2
    from stratum_shares_of(sample_table, strata_table)
    group by class
    order by class;

-- One row per class: accuracies as shares of area, each a ratio of two stratified estimates.
-- So the strata need not be the map's classes. Ground without a class is wrong, except in accepted_overall_accuracy.
create or replace macro estimate_accuracy(sample_table, strata_table) as table
    with ratio_terms as (
        select
            class,
            area_m2,
            variance_factor,
            unnest(['users', 'producers', 'overall', 'accepted']) as measure,
            unnest([agreed, agreed, correct, correct]) as part,
            unnest([mapped_as_class, of_class, 1, classified]) as whole
        from stratum_shares_of(sample_table, strata_table)
    ),

    ratios as (
        select
            *,
            sum(area_m2 * part) over own / nullif(sum(area_m2 * whole) over own, 0) as ratio
        from ratio_terms
        window own as (partition by class, measure)
    ),

    ratio_errors as (
        select
            class,
            measure,
            min(ratio) as ratio,
            -- The variance of part - ratio * whole, where each unit of the part is also one of the whole.
            sum(variance_factor * (part * (1 - 2 * ratio) + ratio ** 2 * whole - (part - ratio * whole) ** 2))
                as variance,
            if(count(variance_factor + ratio) = count(*), sqrt(greatest(variance, 0)) / sum(area_m2 * whole), null)
                as se
        from ratios
        group by class, measure
    )

    select
        class,
        min(ratio) filter (where measure = 'users') as users_accuracy,
        min(se) filter (where measure = 'users') as users_accuracy_se,
        min(ratio) filter (where measure = 'producers') as producers_accuracy,
        min(se) filter (where measure = 'producers') as producers_accuracy_se,
        min(ratio) filter (where measure = 'overall') as overall_accuracy,
        min(se) filter (where measure = 'overall') as overall_accuracy_se,
        min(ratio) filter (where measure = 'accepted') as accepted_overall_accuracy,
        min(se) filter (where measure = 'accepted') as accepted_overall_accuracy_se
    from ratio_errors
    group by class
    order by class;

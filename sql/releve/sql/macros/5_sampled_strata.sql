-- A stratified sample beside its strata: one row per stratum and pair of classes that occurs in it.
-- A row of the sample is one unit, or `n` units if it has that column. A null `predicted` is ground without a class.
-- The variance of an estimated area is the sum of variance_factor * (mean of y² - squared mean of y) over the strata.
create or replace macro sampled_strata_of(sample_table, strata_table) as table
    -- The added column keeps the set of key columns from being empty.
    with marked_units as (
        select
            1 as _matrix,
            *
        from query_table(sample_table)
        union all by name
        select null::double as n
        where false
    ),

    counted_units as (
        select
            stratum::varchar as stratum,
            predicted::varchar as predicted,
            reference::varchar as reference,
            coalesce(n::double, 1) as n,
            struct_pack(*columns(lambda name: lower(name) in (
                '_matrix', 'experiment', 'model', 'design', 'repeat', 'sensor', 'year'
            ))) as matrix
        from marked_units
        where n is distinct from 0
    ),

    counted_pairs as (
        select
            stratum,
            predicted,
            reference,
            sum(n) as n,
            min(n) as least_n,
            count(distinct matrix) over () as n_matrices
        from counted_units
        group by matrix, stratum, predicted, reference
    ),

    sized_strata as (
        select
            stratum::varchar as stratum,
            n_cells::double as n_cells,
            area_m2::double as area_m2,
            count(*) over (partition by stratum) as n_listings
        from query_table(strata_table)
    ),

    joined_pairs as (
        select
            counted_pairs.* exclude (stratum),
            sized_strata.* exclude (stratum),
            coalesce(counted_pairs.stratum, sized_strata.stratum, 'null') as stratum,
            sum(counted_pairs.n) over (partition by counted_pairs.stratum) as n_units
        from counted_pairs
        full outer join sized_strata on counted_pairs.stratum = sized_strata.stratum
    )

    select
        stratum,
        predicted,
        reference,
        area_m2,
        n / n_units as share,
        -- One unit of several shows no variance, so errors are then null.
        if(n_units = n_cells, 0, area_m2 ** 2 * (1 - n_units / n_cells) / nullif(n_units - 1, 0)) as variance_factor
    from joined_pairs
    where
        case
            when n_matrices > 1 then error('The sample holds several experiments, models, repeats or years. Keep one.')
            when n_listings is null then error('The stratum ' || stratum || ' of the sample is not among the strata.')
            when n_listings > 1 then error('The stratum ' || stratum || ' is listed more than once.')
            when not coalesce(area_m2 >= 0 and isfinite(area_m2) and n_cells >= 0 and isfinite(n_cells), false)
                then error('The stratum ' || stratum || ' needs an n_cells and an area_m2 of 0 or more.')
            when n is null and area_m2 > 0
                then error('The stratum ' || stratum || ' has no sample. Sample it, or merge it with another.')
            when n is null then false
            when coalesce(trim(reference), '') = '' or least_n < 0
                then error('Each row needs a reference class, and no n below 0. Filter out the others.')
            when n_units > n_cells then error('The stratum ' || stratum || ' has more samples than cells.')
            else true
        end;

-- One row per stratum and class: the shares of the stratum's units that are of it, mapped as it, and both.
create or replace macro stratum_shares_of(sample_table, strata_table) as table
    with sampled_pairs as materialized (
        select * from sampled_strata_of(sample_table, strata_table)
    ),

    sampled_classes as (
        select distinct unnest([reference, predicted]) as class from sampled_pairs
    )

    select
        pairs.stratum,
        sampled_classes.class,
        pairs.area_m2,
        pairs.variance_factor,
        sum(if(pairs.reference = sampled_classes.class, pairs.share, 0)) as of_class,
        sum(if(pairs.predicted = sampled_classes.class, pairs.share, 0)) as mapped_as_class,
        sum(if(pairs.reference = sampled_classes.class and pairs.predicted = pairs.reference, pairs.share, 0))
            as agreed,
        sum(if(pairs.predicted = pairs.reference, pairs.share, 0)) as correct,
        sum(if(pairs.predicted is null, 0, pairs.share)) as classified
    from sampled_pairs as pairs
    cross join sampled_classes
    where sampled_classes.class is not null
    group by pairs.stratum, sampled_classes.class, pairs.area_m2, pairs.variance_factor;

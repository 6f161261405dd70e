-- One row per community: each combination of whichever of the columns named below the table has.
-- Evenness is over all the classes that a community lists, also those with an n of 0. It is null for a single class,
-- and every index is null where all n are 0.
create or replace macro diversity_of(source) as table
    -- The added column keeps the set of key columns from being empty.
    with marked as (
        select
            1 as _community,
            *
        from query_table(source)
    ),

    keyed as (
        select
            class::varchar as class,
            case
                when class is null or n is null or n::double < 0 or not isfinite(n::double)
                    then error('Each row needs a class and an n of 0 or more. Filter out the others.')
                else n::double
            end as n,
            struct_pack(*columns(lambda name: lower(name) in (
                '_community', 'experiment', 'sensor', 'year', 'zone', 'model', 'repeat'
            ))) as community
        from marked
    ),

    shares as (
        select
            community,
            fsum(n) / nullif(fsum(fsum(n)) over (partition by community), 0) as share
        from keyed
        group by community, class
    ),

    sums as (
        select
            community,
            count(*) as n_classes,
            count(*) filter (where share > 0) as richness,
            fsum(share * log2(1 / if(share > 0, share, 1)) order by share) as shannon_bits,
            fsum(share * share order by share) as simpson_dominance
        from shares
        group by community
    ),

    indices as (
        select
            unnest(community),
            n_classes,
            richness,
            shannon_bits,
            simpson_dominance,
            shannon_bits / nullif(log2(n_classes), 0) as pielou,
            (1 - simpson_dominance) / nullif(1 - 1 / n_classes, 0) as simpson_equitability
        from sums
        order by community
    )

    select * exclude (_community) from indices;

-- The cells of each matrix, and then for each matrix and class its diagonal cell and two margins.
-- A table holds one matrix for each combination of whichever of the columns named below it has.
create or replace macro confusion_cells_of(source) as table
    -- The added column keeps the set of key columns from being empty.
    with marked as (
        select
            1 as _matrix,
            *
        from query_table(source)
    ),

    keyed as (
        select
            reference::varchar as reference,
            predicted::varchar as predicted,
            n::double as n,
            struct_pack(*columns(lambda name: lower(name) in (
                '_matrix', 'experiment', 'model', 'design', 'repeat', 'sensor', 'year'
            ))) as matrix
        from marked
    )

    select
        matrix,
        case
            when reference is null or predicted is null or n is null or n < 0
                then
                    error('Each row needs a reference, a predicted class and an n of 0 or more. Filter out the others.')
            else reference
        end as reference,
        predicted,
        n
    from keyed
    where n is distinct from 0;

create or replace macro confusion_margins_of(source) as table
    with cells as (
        select * from confusion_cells_of(source)
    ),

    sides as (
        select
            matrix,
            reference as class,
            if(predicted = reference, n, 0) as n_correct,
            n as n_reference,
            0 as n_predicted
        from cells
        union all
        select
            matrix,
            predicted as class,
            0 as n_correct,
            0 as n_reference,
            n as n_predicted
        from cells
    )

    select
        matrix,
        class,
        sum(n_correct) as n_correct,
        sum(n_reference) as n_reference,
        sum(n_predicted) as n_predicted,
        2 * sum(n_correct) / sum(n_reference + n_predicted) as f1
    from sides
    group by matrix, class;

-- One row per confusion matrix. The variance of kappa is the delta method's.
create or replace macro accuracy_of(source) as table
    with cells as (
        select * from confusion_cells_of(source)
    ),

    margins as (
        select * from confusion_margins_of(source)
    ),

    agreement as (
        select
            matrix,
            sum(n_reference) as n,
            sum(n_correct) / sum(n_reference) as observed,
            sum(n_reference * n_predicted) / sum(n_reference) ** 2 as by_chance,
            sum(n_correct * (n_reference + n_predicted)) / sum(n_reference) ** 2 as diagonal_term,
            avg(f1 order by class) as macro_f1
        from margins
        group by matrix
    ),

    cell_terms as (
        select
            cells.matrix,
            sum(cells.n * (of_reference.n_predicted + of_predicted.n_reference) ** 2) / sum(cells.n) ** 3 as cell_term
        from cells
        inner join margins as of_reference
            on cells.matrix = of_reference.matrix and cells.reference = of_reference.class
        inner join margins as of_predicted
            on cells.matrix = of_predicted.matrix and cells.predicted = of_predicted.class
        group by cells.matrix
    ),

    terms as (
        select
            agreement.*,
            cell_terms.cell_term,
            nullif(1 - agreement.by_chance, 0) as room
        from agreement
        inner join cell_terms on agreement.matrix = cell_terms.matrix
    ),

    scores as (
        select
            unnest(matrix),
            n,
            observed as overall_accuracy,
            (observed - by_chance) / room as kappa,
            (
                observed * (1 - observed) / room ** 2
                + 2 * (1 - observed) * (2 * observed * by_chance - diagonal_term) / room ** 3
                + (1 - observed) ** 2 * (cell_term - 4 * by_chance ** 2) / room ** 4
            ) / n as kappa_variance,
            macro_f1
        from terms
        order by matrix
    )

    select * exclude (_matrix) from scores;

-- One row per confusion matrix and class. An accuracy is null where the class has nothing to divide by.
create or replace macro class_accuracy_of(source) as table
    with scores as (
        select
            unnest(matrix),
            class,
            n_correct / nullif(n_predicted, 0) as users_accuracy,
            n_correct / nullif(n_reference, 0) as producers_accuracy,
            f1,
            n_correct,
            n_predicted,
            n_reference
        from confusion_margins_of(source)
        order by matrix, class
    )

    select * exclude (_matrix) from scores;

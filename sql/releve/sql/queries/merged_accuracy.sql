-- One row per model, design and merged class, with the scores of its whole matrix. Reads merged, a confusion table.
select
    by_class.model,
    by_class.design,
    by_class.class,
    avg(by_class.users_accuracy) as users_accuracy,
    avg(by_class.producers_accuracy) as producers_accuracy,
    avg(by_class.f1) as f1,
    avg(overall.overall_accuracy) as overall_accuracy,
    avg(overall.kappa) as kappa
from class_accuracy_of('merged') as by_class
inner join accuracy_of('merged') as overall
    on by_class.model = overall.model and by_class.design = overall.design and by_class.repeat = overall.repeat
group by by_class.model, by_class.design, by_class.class

-- The confusion matrices, with each class that has a parent counted under it. Reads confusion and parents.
select
    confusion.* exclude (reference, predicted),
    coalesce(of_reference.parent, confusion.reference) as reference,
    coalesce(of_predicted.parent, confusion.predicted) as predicted
from confusion
left join parents as of_reference on confusion.reference = of_reference.class
left join parents as of_predicted on confusion.predicted = of_predicted.class

-- One row: in words, when the labels hold.
select
    concat_ws(
        ' and ',
        min(date_from) || ' to ' || max(date_to),
        nullif(array_to_string(list_sort(list_distinct(flatten(list(years)))), ', '), '')
    ) as period
from objects

-- One row per square of $side cells: its most doubtful cell or object. Reads judged.
with doubted as not materialized (
    select
        "row",
        col,
        wkb,
        class as predicted,
        coalesce(confidence, 0) as confidence,
        case
            when is_dissimilar then 'dissimilar'
            when status = 'rejected' then 'rejected'
            else 'low_confidence'
        end as reason,
        if(is_dissimilar or status = 'rejected', 1, 0) + 1 - coalesce(confidence, 0) as doubt,
        floor("row" / $side) as square_row,
        floor(col / $side) as square_col
    from judged
    where status in ('classified', 'rejected')
),

-- Sorting every object with its shape would take most of a gigabyte for a million of them.
highest as (
    select
        square_row,
        square_col,
        max(doubt) as doubt
    from doubted
    where doubt > 0
    group by square_row, square_col
)

select
    doubted.*,
    -- Ties are many, and would otherwise all go to the top of the map.
    md5(concat_ws(' ', doubted."row", doubted.col)) as lot
from doubted
inner join highest
    on
        doubted.square_row = highest.square_row and doubted.square_col = highest.square_col
        and doubted.doubt = highest.doubt
qualify row_number() over (partition by doubted.square_row, doubted.square_col order by lot, doubted.wkb) = 1
order by lot

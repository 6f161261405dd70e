-- One row per square of $side cells: its most doubtful cell or object. Reads judged.
with doubted as (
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
        -- Ties are many, and would otherwise all go to the top of the map.
        md5(concat_ws(' ', "row", col)) as lot
    from judged
    where status in ('classified', 'rejected')
)

select * from doubted
where doubt > 0
qualify
    row_number() over (partition by floor("row" / $side), floor(col / $side) order by doubt desc, lot asc, wkb asc) = 1
order by lot

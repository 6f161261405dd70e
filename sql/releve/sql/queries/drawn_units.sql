-- One row per polygon of the table drawn, block by block. The window leaves the shapes out, which keeps it small.
with places as (
    select
        unit_id,
        dense_rank() over (order by block_row, block_col) as block,
        unit_id > min(unit_id) over (partition by outline) as is_repeat
    from drawn
)

select
    places.block,
    places.is_repeat,
    drawn.unit_id,
    drawn.attributes,
    drawn.wkb
from drawn
inner join places on drawn.unit_id = places.unit_id
order by places.block, drawn.unit_id

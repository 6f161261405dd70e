-- One row per result and each result that it rests on, from the direct links between them.
with recursive paths as (
    select
        step,
        upstream,
        true as is_direct,
        is_replaced
    from links
    union distinct
    select
        paths.step,
        links.upstream,
        false as is_direct,
        paths.is_replaced or links.is_replaced as is_replaced
    from paths
    inner join links on paths.upstream = links.step
)

select
    step,
    upstream,
    bool_or(is_direct) as is_direct,
    bool_or(is_replaced) as is_replaced
from paths
group by step, upstream

-- One row per class of whose test samples the map would reject more than half.
select
    reference,
    1 - sum(n_accepted) / sum(n) as rejected_share
from confusion
where model = $model and design = $design
group by reference
having rejected_share > 0.5
order by rejected_share desc, reference asc

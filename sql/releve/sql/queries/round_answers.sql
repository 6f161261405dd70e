-- One row per place by which rounds are compared: what the present $model says of it.
-- A sample's places are kept before they are interpreted, so their reference is looked up later.
with own as (
    select * from predictions
    where model = $model and repeat = 1 and design in ('test_labels', 'unseen_groups')
)

select
    own.design as scored_on,
    '' as "sample",
    own.year,
    concat_ws(' ', samples.sensor, samples.x, samples.y, samples.class) as place,
    own.reference,
    own.predicted
from own
inner join samples on own.sample_id = samples.sample_id
inner join objects on samples.object_id = objects.object_id
where not starts_with(objects.source, 'reference/corrections/')
union all
select
    'sample' as scored_on,
    "sample",
    year,
    id as place,
    null as reference,
    predicted
from sampled
order by scored_on, "sample", year, place

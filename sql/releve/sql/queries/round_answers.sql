-- One row per place by which rounds are compared: what the present $model says of it.
-- A sample's places are kept before they are interpreted, so their reference is looked up later.
select
    predictions.design as scored_on,
    '' as "sample",
    predictions.year,
    concat_ws(' ', samples.sensor, samples.x, samples.y, samples.class) as place,
    predictions.reference,
    predictions.predicted
from predictions
inner join samples on predictions.sample_id = samples.sample_id
inner join objects on samples.object_id = objects.object_id
where
    predictions.model = $model and predictions.repeat = 1 and predictions.design in ('test_labels', 'unseen_groups')
    and not starts_with(objects.source, 'reference/corrections/')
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

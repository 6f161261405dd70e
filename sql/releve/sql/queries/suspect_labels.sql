-- One row per label and year that held-out models confidently put in another class. Reads judged, samples, objects.
with by_class as (
    select
        samples.object_id,
        judged.sensor,
        judged.year,
        judged.predicted,
        -- The mean over all the label's samples, in which one that has another answer counts as 0.
        sum(judged.confidence) / sum(count(*)) over (partition by samples.object_id, judged.sensor, judged.year)
            as confidence
    from judged
    inner join samples on judged.sample_id = samples.sample_id
    group by samples.object_id, judged.sensor, judged.year, judged.predicted
),

leaders as (
    select * from by_class
    qualify row_number() over (partition by object_id, sensor, year order by confidence desc, predicted asc) = 1
)

select
    leaders.sensor,
    leaders.year,
    objects.object_id,
    objects.source,
    objects.source_row,
    objects.class,
    leaders.predicted,
    leaders.confidence,
    row_number() over (
        order by leaders.confidence desc, objects.object_id asc, leaders.year asc, leaders.sensor asc
    ) as rank,
    st_aswkb(objects.geometry) as geometry
from leaders
inner join objects on leaders.object_id = objects.object_id
where
    leaders.predicted != objects.class and leaders.confidence >= $min_confidence
    -- A person has just looked at these.
    and not starts_with(objects.source, 'reference/corrections/')

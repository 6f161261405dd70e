-- One row per unit. Reads classified (units with their outcome and confidence), outcomes and class_accuracy.
select
    classified.unit_id,
    classified."row",
    classified.col,
    outcomes.class,
    outcomes.status,
    outcomes.reason,
    round(classified.confidence::double, 4) as confidence,
    round(classified.confidence::double, 4) * class_accuracy.users_accuracy as reliability,
    round(classified.dissimilarity::double, 2) as dissimilarity,
    round(classified.disagreement::double, 2) as disagreement,
    classified.area_m2,
    classified.attributes,
    classified.geometry
from classified
inner join outcomes on classified.outcome = outcomes.outcome
left join class_accuracy on outcomes.class = class_accuracy.class and class_accuracy.is_final

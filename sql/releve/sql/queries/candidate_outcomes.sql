-- One row per label and cell that it stands for, with the step at which the cell is lost, or null.
-- Reads labels (this year's objects), candidates, and claims: all cells that a label lays claim to.
with all_claims as (
    select
        claims.*,
        labels.class,
        labels.date_from,
        labels.date_to,
        labels.is_test_only,
        labels.correction_round
    from claims
    inner join labels on claims.object_id = labels.object_id
),

-- A correction replaces the labels, and the corrections of earlier rounds, on its cells. It yields to tests.
-- A label that it confirms stays: taking out just those that the models get wrong would flatter the accuracy.
corrected as (
    select distinct
        own.object_id,
        own."row",
        own.col
    from all_claims as own
    inner join all_claims as other on own."row" = other."row" and own.col = other.col
    where
        own.correction_round < other.correction_round and not own.is_test_only
        and own.is_smaller_than_cell >= other.is_smaller_than_cell
        and (own.class != other.class or own.correction_round > 0)
),

claimed as (
    select all_claims.* from all_claims
    anti join corrected
        on
            all_claims.object_id = corrected.object_id
            and all_claims."row" = corrected."row"
            and all_claims.col = corrected.col
),

conflicts as (
    select
        own.object_id,
        own."row",
        own.col,
        min(other.object_id) as rival_id
    from claimed as own
    inner join claimed as other
        on
            own."row" = other."row" and own.col = other.col
            -- A polygon that holds no centre does not contest the cell with the polygon that does.
            and own.is_smaller_than_cell = other.is_smaller_than_cell
    where
        own.class != other.class
        and not (own.is_test_only and other.correction_round > 0)
        and coalesce(own.date_from <= other.date_to and other.date_from <= own.date_to, true)
    group by own.object_id, own."row", own.col
),

surveys as (
    select
        "row",
        col,
        is_test_only,
        class,
        count(distinct date_from) as n_dates
    from claimed
    where date_from is not null and correction_round = 0 and not is_smaller_than_cell
    group by "row", col, is_test_only, class
),

-- A year has one map, so a cell that was surveyed on several dates has the class that it had on most.
outvoted as (
    select distinct own.*
    from surveys as own
    inner join surveys as other on own."row" = other."row" and own.col = other.col
    where own.class != other.class and own.is_test_only = other.is_test_only and own.n_dates <= other.n_dates
),

observed as (
    select
        candidates.*,
        labels.class,
        labels.group_id,
        labels.is_test_only,
        labels.correction_round > 0 as is_correction,
        conflicts.rival_id,
        case
            when corrected.object_id is not null then 'corrected'
            when conflicts.rival_id is not null then 'conflict'
            when outvoted.class is not null then 'outvoted'
            else candidates.unusable
        end as lost_at
    from candidates
    inner join labels on candidates.object_id = labels.object_id
    left join corrected
        on
            candidates.object_id = corrected.object_id
            and candidates."row" = corrected."row"
            and candidates.col = corrected.col
    left join conflicts
        on
            candidates.object_id = conflicts.object_id
            and candidates."row" = conflicts."row"
            and candidates.col = conflicts.col
    left join outvoted
        on
            candidates."row" = outvoted."row" and candidates.col = outvoted.col
            and labels.class = outvoted.class and labels.is_test_only = outvoted.is_test_only
),

distinct_cells as (
    select
        * exclude (lost_at),
        coalesce(lost_at, if(
            row_number() over (
                partition by "row", col, class, lost_at order by is_test_only desc, object_id asc
            ) > 1,
            'same_cell',
            null
        )) as lost_at
    from observed
)

select
    * exclude (lost_at),
    coalesce(lost_at, if(
        row_number() over (
            -- Corrections have a cap of their own, so that they neither displace labels nor drown among them.
            partition by group_id, class, lost_at, is_correction
            order by md5_number_lower(concat_ws(' ', $seed, "row", col))
        ) > $max_per_group,
        'max_per_group',
        null
    )) as lost_at
from distinct_cells

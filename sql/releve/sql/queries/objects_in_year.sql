-- One row per label that holds in the year from $first_day, with its round if it is a correction, else 0.
-- A period counts where it covers half of the year, or half of it lies in the year.
with shared as (
    select
        *,
        least(date_to + 1, ($first_day + interval 1 year)::date) - greatest(date_from, $first_day) as shared_days
    from objects
)

select
    * exclude (shared_days),
    coalesce(try_cast(regexp_extract(source, '^reference/corrections/round_([0-9]+)$', 1) as integer), 0)
        as correction_round
from shared
where
    case
        when date_from is null then list_contains(years, $year)
        else 2 * shared_days >= least(date_to + 1 - date_from, 365)
    end
order by object_id

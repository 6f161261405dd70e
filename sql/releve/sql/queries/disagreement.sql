-- One row per sample, year, class and band of elevation. Reads band_counts.
-- Equations 2 to 6 of "Assessing Changes in Mountain Treeline Ecotones over 30 Years Using CNNs and Historical Aerial
-- Images". The producer's form has the interpreter's counts in place of the map's, in psi too.
with summed as (
    select
        *,
        nullif(sum(n_mapped / n) over own, 0) as mapped_psi,
        nullif(sum(n_reference / n) over own, 0) as reference_psi
    from band_counts
    where elevation_from_m is not null
    window own as (partition by "sample", year, class)
)

select
    *,
    n_mapped / n / mapped_psi as mapped_ratio,
    (n_mapped - n_agreed) / n / mapped_psi as users_disagreement,
    n_reference / n / reference_psi as reference_ratio,
    (n_reference - n_agreed) / n / reference_psi as producers_disagreement
from summed

-- The Z statistic of the difference between the kappas of two independent confusion matrices.
create or replace macro kappa_z(kappa, variance, other_kappa, other_variance) as
(kappa - other_kappa) / nullif(sqrt(greatest(variance + other_variance, 0)), 0);

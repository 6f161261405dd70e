-- What `.describe` and duckdb_functions() say about each macro. sqlfluff cannot parse a comment on one.
-- noqa: disable=PRS
comment on macro table accuracy_of is
'Overall accuracy, kappa with its variance, and macro F1. Takes the name of a table with reference, predicted and n, '
'and gives a row for each experiment, model, design, repeat, sensor and year, as far as it has those columns.';

comment on macro table class_accuracy_of is
'User''s and producer''s accuracy and F1 of each class. Takes the same as accuracy_of.';

comment on macro kappa_z is
'The Z statistic of the difference between the kappas of two independent confusion matrices.';

comment on macro table diversity_of is
'Richness, diversity and evenness. Takes the name of a table with class and n, and gives a row for each experiment, '
'sensor, year, zone, model and repeat, as far as it has those columns.';

comment on macro table estimate_areas is
'The area of each class with its standard error, from a stratified random sample. Takes the names of two tables: '
'the sample, with stratum, predicted, reference and perhaps n, and the strata, with stratum, n_cells and area_m2.';

comment on macro table estimate_accuracy is
'Accuracies as shares of area, with their standard errors. Takes the same as estimate_areas.';

comment on macro table confusion_cells_of is 'A step of accuracy_of: the cells of each confusion matrix.';

comment on macro table confusion_margins_of is 'A step of accuracy_of: each class''s diagonal cell and two margins.';

comment on macro table sampled_strata_of is 'A step of estimate_areas: each stratum''s pairs of classes.';

comment on macro table stratum_shares_of is 'A step of estimate_areas: each class''s shares of each stratum.';


-- The views of the catalog. Each selects from a subquery or a join, so no GRANT makes it updatable.

CREATE FUNCTION ree_store.get_rule_kind(rule text) RETURNS text
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'ree_get_rule_kind';
COMMENT ON FUNCTION ree_store.get_rule_kind IS 'the kind of a rule, from its text';

CREATE FUNCTION ree_store.get_rule_summary(rule text) RETURNS text
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME', 'ree_get_rule_summary';
COMMENT ON FUNCTION ree_store.get_rule_summary IS 'the short form of a rule, from its text';

CREATE OR REPLACE VIEW ree_runs WITH (security_barrier) AS
SELECT run_id, ruleset, ree_store.get_owner_name(owner) AS owner, method,
       ree_store.get_table_name(reads, source) AS source,
       ree_store.get_arguments(reads, source, arguments) AS arguments,
       saved_at, source_rows, rules, min_support, min_rows, min_confidence, max_variables,
       ARRAY(SELECT ree_store.get_argument_text(reads, source, unnest(joins))) AS joins,
       sampling, sample_ratio, rounds, pruning, seconds, phase_seconds, candidates_counted,
       candidates_pruned, threads, peak_memory, exhaustive, timed_out, reads
FROM (TABLE ree_store.runs) AS r WHERE ree_store.may_read(current_user, r.owner, reads);
COMMENT ON VIEW ree_runs IS 'the latest run of each rule set';

CREATE OR REPLACE VIEW ree_rules WITH (security_barrier) AS
SELECT rule_id, ruleset,
       ree_store.local_text(ree_store.get_table_names(reads, tables),
                            ree_store.get_rule_text(reads, tables, rule)) AS rule,
       support, violations, confidence, exceptions, score, patterns, origin, status, note, tolerance,
       ree_store.get_owner_name(owner) AS owner, run_id, created_at,
       ree_store.get_table_names(reads, tables) AS tables, identity, meaning, reads, time_zone,
       CASE origin WHEN 'metric' THEN origin ELSE ree_store.get_rule_kind(rule) END AS kind,
       ree_store.get_rule_summary(ree_store.get_rule_text(reads, tables, rule)) AS summary, has_tolerance
FROM (TABLE ree_store.rules) AS r WHERE ree_store.may_read(current_user, r.owner, reads);
COMMENT ON VIEW ree_rules IS 'saved rules, with their counts when they were saved';

CREATE OR REPLACE VIEW ree_predicates WITH (security_barrier) AS
SELECT rule_id, ordinal, part, is_consequence,
       left_variable, ree_store.get_table_name(reads, left_table) AS left_table,
       ree_store.get_column_name(reads, left_table, left_column) AS left_column, operator,
       right_variable, ree_store.get_table_name(reads, right_table) AS right_table,
       ree_store.get_column_name(reads, right_table, right_column) AS right_column,
       slot, constant_type, model, threshold, expression
FROM ree_store.predicates JOIN ree_rules USING (rule_id);
COMMENT ON VIEW ree_predicates IS 'the predicates of each saved rule';

CREATE OR REPLACE VIEW ree_tableaux WITH (security_barrier) AS
SELECT t.* FROM ree_store.tableaux t JOIN ree_rules USING (rule_id);
COMMENT ON VIEW ree_tableaux IS 'the patterns of constants of each saved rule';

CREATE OR REPLACE VIEW ree_exceptions WITH (security_barrier) AS
SELECT rule_id, ree_store.rename_keys(e.reads, matching) AS matching, e.note, e.created_at, e.reads
FROM ree_store.exceptions e JOIN ree_rules r USING (rule_id)
WHERE ree_store.may_read(current_user, r.owner, e.reads);
COMMENT ON VIEW ree_exceptions IS 'the rows that each saved rule does not apply to';

CREATE OR REPLACE VIEW ree_changes WITH (security_barrier) AS
SELECT rule_id, ruleset, change,
       ree_store.local_text(ree_store.get_table_names(reads, tables),
                            ree_store.get_rule_text(reads, tables, rule)) AS rule,
       support, violations, patterns, previous_support, previous_violations, previous_patterns,
       ree_store.get_owner_name(owner) AS owner, ree_store.get_table_names(reads, tables) AS tables,
       meaning, reads
FROM (TABLE ree_store.changes) AS c WHERE ree_store.may_read(current_user, c.owner, reads);
COMMENT ON VIEW ree_changes IS 'the rules that the latest run of each set found new, gone or changed';

CREATE OR REPLACE VIEW ree_pruning_models WITH (security_barrier) AS
SELECT ruleset, ree_store.get_owner_name(owner) AS owner, ree_store.get_table_name(reads, source) AS source,
       run_id, trained_at, source_rows, reads, data
FROM (TABLE ree_store.pruning_models) AS m WHERE ree_store.may_read(current_user, m.owner, reads);
COMMENT ON VIEW ree_pruning_models IS 'the model of each rule set, and the run that trained it';

CREATE OR REPLACE VIEW ree_models WITH (security_barrier) AS
SELECT name, kind, threshold,
       ree_store.get_table_name(reads, source) AS source,
       ree_store.get_column_names(reads, source, columns) AS columns,
       ree_store.get_table_name(reads, other) AS other,
       ree_store.get_column_names(reads, coalesce(other, source), other_columns) AS other_columns,
       function, blocking, bytes, ree_store.get_owner_name(owner) AS owner, created_at, reads
FROM (TABLE ree_store.models) AS m WHERE ree_store.may_read(current_user, m.owner, reads);
COMMENT ON VIEW ree_models IS 'the models that ree_create_model made';

CREATE OR REPLACE VIEW ree_model_data WITH (security_barrier) AS
SELECT d.* FROM ree_store.model_data d JOIN ree_models USING (name);
COMMENT ON VIEW ree_model_data IS 'the stored form of each model, in parts';

CREATE OR REPLACE VIEW ree_repairs WITH (security_barrier) AS
SELECT repair_id, ordinal, ree_store.get_table_name(reads, source, original => true) AS source,
       ree_store.rename_keys(reads, row_key, original => true) AS row_key,
       ree_store.get_column_name(reads, source, column_name, original => true) AS column_name,
       old_value, new_value, probability, rule_id, ree_store.get_owner_name(owner) AS owner,
       repaired_at, undone_at, reads
FROM (TABLE ree_store.repairs) AS r WHERE ree_store.may_read(current_user, r.owner, reads);
COMMENT ON VIEW ree_repairs IS 'each cell that ree_repair has changed, with its old and new value';

GRANT SELECT ON ree_runs, ree_rules, ree_predicates, ree_tableaux, ree_exceptions, ree_changes,
                ree_pruning_models, ree_models, ree_model_data, ree_repairs TO PUBLIC;

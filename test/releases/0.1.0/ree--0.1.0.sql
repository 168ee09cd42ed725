\echo Use "CREATE EXTENSION ree" to load this file. \quit

-- The catalog. Each table ree_store.X is private, and a view ree_X shows each role its part of it.
-- The view must have every column of the table, since backups are made through it.

CREATE SCHEMA ree_store;
COMMENT ON SCHEMA ree_store IS 'private storage behind the catalog of extension ree';

CREATE FUNCTION ree_store.may_read(reader name, owner name, reads text[]) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE COST 500 AS 'MODULE_PATHNAME', 'ree_may_read';
COMMENT ON FUNCTION ree_store.may_read IS 'whether a role may see what came from these columns';

CREATE FUNCTION ree_store.local_text(tables text[], rule text) RETURNS text
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 500 AS 'MODULE_PATHNAME', 'ree_local_text';
COMMENT ON FUNCTION ree_store.local_text IS 'rule text with tables as the search_path names them';

CREATE SEQUENCE ree_run_ids;
COMMENT ON SEQUENCE ree_run_ids IS 'numbers the runs';
CREATE SEQUENCE ree_rule_ids;
COMMENT ON SEQUENCE ree_rule_ids IS 'numbers the rules';

CREATE TABLE ree_store.runs (
    run_id bigint NOT NULL DEFAULT nextval('ree_run_ids'),
    ruleset text NOT NULL,
    owner name NOT NULL,
    method text NOT NULL,
    source text NOT NULL,
    arguments jsonb NOT NULL,
    saved_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    source_rows bigint NOT NULL,
    rules bigint NOT NULL,
    min_support bigint NOT NULL,
    min_rows bigint NOT NULL,
    min_confidence float8,
    max_variables int NOT NULL,
    joins text[] NOT NULL,
    sampling text NOT NULL,
    sample_ratio float8 NOT NULL,
    rounds int NOT NULL,
    pruning text NOT NULL,
    seconds float8 NOT NULL,
    phase_seconds jsonb NOT NULL,
    candidates_counted bigint NOT NULL,
    candidates_pruned bigint NOT NULL,
    threads int NOT NULL,
    peak_memory bigint NOT NULL,
    exhaustive boolean NOT NULL,
    timed_out boolean NOT NULL,
    reads text[] NOT NULL,
    PRIMARY KEY (ruleset, owner)
);
COMMENT ON TABLE ree_store.runs IS 'the rows of ree_runs';

CREATE TABLE ree_store.rules (
    rule_id bigint PRIMARY KEY DEFAULT nextval('ree_rule_ids'),
    ruleset text NOT NULL,
    rule text NOT NULL,  -- with qualified tables; only for showing
    support bigint NOT NULL,
    violations bigint NOT NULL,
    confidence float8,
    exceptions bigint NOT NULL,
    score float8 NOT NULL,
    patterns int NOT NULL,
    origin text NOT NULL,
    status text NOT NULL DEFAULT 'discovered' CHECK (status IN ('discovered', 'accepted', 'rejected')),
    note text,
    tolerance float8 NOT NULL DEFAULT 0,
    owner name NOT NULL,
    run_id bigint,
    created_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    tables text[] NOT NULL,
    identity uuid NOT NULL,  -- the same from run to run, whatever the patterns are
    meaning uuid NOT NULL,  -- a digest of the rule with all its constants
    reads text[] NOT NULL,
    UNIQUE (ruleset, owner, identity)
);
COMMENT ON TABLE ree_store.rules IS 'the rows of ree_rules';

CREATE TABLE ree_store.predicates (
    rule_id bigint NOT NULL,
    ordinal int NOT NULL,
    part int NOT NULL,
    is_consequence boolean NOT NULL,
    left_variable int,
    left_table text,
    left_column text,
    operator text NOT NULL,
    right_variable int,
    right_table text,
    right_column text,
    slot int,
    constant_type text,
    model text,
    threshold float8,
    PRIMARY KEY (rule_id, ordinal, part)
);
COMMENT ON TABLE ree_store.predicates IS 'the rows of ree_predicates';

CREATE TABLE ree_store.tableaux (
    rule_id bigint NOT NULL,
    pattern int NOT NULL,
    constants text[] NOT NULL,
    support bigint,
    violations bigint,
    confidence float8,
    exceptions bigint,
    score float8,
    PRIMARY KEY (rule_id, pattern)
);
COMMENT ON TABLE ree_store.tableaux IS 'the rows of ree_tableaux';

-- Each view selects from a subquery, so that no GRANT can make it updatable.

CREATE VIEW ree_runs WITH (security_barrier) AS
SELECT * FROM (TABLE ree_store.runs) AS r WHERE ree_store.may_read(current_user, owner, reads);
COMMENT ON VIEW ree_runs IS 'the latest run of each rule set';

CREATE VIEW ree_rules WITH (security_barrier) AS
SELECT rule_id, ruleset, ree_store.local_text(tables, rule) AS rule,
       support, violations, confidence, exceptions, score, patterns,
       origin, status, note, tolerance, owner, run_id, created_at, tables, identity, meaning, reads
FROM (TABLE ree_store.rules) AS r WHERE ree_store.may_read(current_user, owner, reads);
COMMENT ON VIEW ree_rules IS 'saved rules, with their counts when they were saved';

CREATE VIEW ree_predicates WITH (security_barrier) AS
SELECT p.* FROM ree_store.predicates p JOIN ree_rules USING (rule_id);
COMMENT ON VIEW ree_predicates IS 'the predicates of each saved rule';

CREATE VIEW ree_tableaux WITH (security_barrier) AS
SELECT t.* FROM ree_store.tableaux t JOIN ree_rules USING (rule_id);
COMMENT ON VIEW ree_tableaux IS 'the patterns of constants of each saved rule';

GRANT SELECT ON ree_runs, ree_rules, ree_predicates, ree_tableaux TO PUBLIC;
GRANT SELECT ON SEQUENCE ree_run_ids, ree_rule_ids TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('ree_run_ids', '');
SELECT pg_catalog.pg_extension_config_dump('ree_rule_ids', '');

CREATE FUNCTION ree_discover(
    source regclass,
    related regclass[] DEFAULT NULL,
    consequences text[] DEFAULT NULL,
    preconditions text[] DEFAULT NULL,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    predicates text[] DEFAULT NULL,
    min_support float8 DEFAULT NULL,
    min_rows float8 DEFAULT NULL,
    min_confidence float8 DEFAULT 0.9,
    max_predicates int DEFAULT 3,
    max_variables int DEFAULT NULL,
    sampling text DEFAULT 'auto',
    sample_ratio float8 DEFAULT NULL,
    rounds int DEFAULT NULL,
    recall float8 DEFAULT NULL,
    pruning text DEFAULT 'auto',
    reduce boolean DEFAULT true,
    expand boolean DEFAULT false,
    ruleset text DEFAULT NULL,
    save boolean DEFAULT true,
    time_limit interval DEFAULT NULL,
    seed int DEFAULT 0,
    joins text[] DEFAULT NULL,
    recover boolean DEFAULT true,
    workers text DEFAULT NULL)
RETURNS TABLE (rule_id bigint, rule text, support bigint, violations bigint, confidence float8,
               exceptions bigint, score float8, patterns int)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_discover IS 'find the rules that a table obeys, best first, and save them';

CREATE FUNCTION ree_work(request bytea) RETURNS bytea LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_work IS 'do a worker''s share of a discovery; only ree_discover calls it';

CREATE FUNCTION ree_measure(rule text,
    OUT support bigint, OUT violations bigint, OUT confidence float8)
LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_measure(text) IS 'count the support and violations of a rule';

CREATE FUNCTION ree_measure(rule_id bigint,
    OUT support bigint, OUT violations bigint, OUT confidence float8)
LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_measure(bigint) IS 'count the support and violations of a saved rule now';

CREATE FUNCTION ree_explain(rule text, ruleset text DEFAULT NULL,
    OUT verdict text, OUT reason text, OUT because text[],
    OUT support bigint, OUT violations bigint, OUT confidence float8)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_explain IS 'say why discovery does or does not return a rule';

CREATE FUNCTION ree_to_pattern(rule text,
    OUT relations text[], OUT p text[], OUT q text[], OUT p_pattern text[], OUT q_pattern text[])
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_to_pattern IS 'write a rule in pattern format';

CREATE FUNCTION ree_from_pattern(
    relations text[], p text[], q text[], p_pattern text[], q_pattern text[])
RETURNS text LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_from_pattern IS 'turn pattern format back into rule text';


-- What users decide about rules, and what a run changed.

CREATE TABLE ree_store.exceptions (
    rule_id bigint NOT NULL,
    matching jsonb NOT NULL,
    note text,
    created_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    reads text[] NOT NULL
);
COMMENT ON TABLE ree_store.exceptions IS 'the rows of ree_exceptions';
CREATE INDEX exceptions_of_rule ON ree_store.exceptions (rule_id);
COMMENT ON INDEX ree_store.exceptions_of_rule IS 'finds the exceptions of a rule';

CREATE VIEW ree_exceptions WITH (security_barrier) AS
SELECT e.* FROM ree_store.exceptions e JOIN ree_rules r USING (rule_id)
WHERE ree_store.may_read(current_user, r.owner, e.reads);
COMMENT ON VIEW ree_exceptions IS 'the rows that each saved rule does not apply to';

CREATE TABLE ree_store.changes (
    rule_id bigint PRIMARY KEY,
    ruleset text NOT NULL,
    change text NOT NULL,
    rule text NOT NULL,
    support bigint,
    violations bigint,
    patterns int,
    previous_support bigint,
    previous_violations bigint,
    previous_patterns int,
    owner name NOT NULL,
    tables text[] NOT NULL,
    meaning uuid NOT NULL,
    reads text[] NOT NULL
);
COMMENT ON TABLE ree_store.changes IS 'the rows of ree_changes';
CREATE INDEX changes_of_ruleset ON ree_store.changes (ruleset, owner);
COMMENT ON INDEX ree_store.changes_of_ruleset IS 'finds the changes of a rule set';

CREATE VIEW ree_changes WITH (security_barrier) AS
SELECT rule_id, ruleset, change, ree_store.local_text(tables, rule) AS rule,
       support, violations, patterns, previous_support, previous_violations, previous_patterns,
       owner, tables, meaning, reads
FROM (TABLE ree_store.changes) AS c WHERE ree_store.may_read(current_user, owner, reads);
COMMENT ON VIEW ree_changes IS 'the rules that the latest run of each set found new, gone or changed';

GRANT SELECT ON ree_exceptions, ree_changes TO PUBLIC;

CREATE FUNCTION ree_add_rule(rule text, ruleset text DEFAULT NULL, note text DEFAULT NULL,
                             tolerance float8 DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_add_rule IS 'save a rule of your own as accepted, and return its id';

CREATE FUNCTION ree_accept(VARIADIC rule_ids bigint[])
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_accept IS 'keep rules as they are, and take their violations as known';

CREATE FUNCTION ree_reject(VARIADIC rule_ids bigint[])
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_reject IS 'keep rules out of checks and of later discoveries';

CREATE FUNCTION ree_delete_rule(VARIADIC rule_ids bigint[])
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_delete_rule IS 'delete rules, with their notes, exceptions and history';

CREATE FUNCTION ree_delete_ruleset(ruleset text)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_delete_ruleset IS 'delete a rule set, and return how many rules it had';

CREATE FUNCTION ree_annotate(rule_id bigint, note text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_annotate IS 'set the note of a rule, or remove it with NULL';

CREATE FUNCTION ree_set_tolerance(rule_id bigint, tolerance float8)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_set_tolerance IS 'set how many new offending rows a check lets pass';

CREATE FUNCTION ree_add_exception(rule_id bigint, matching jsonb, note text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_add_exception IS 'exempt the rows that have these values from a rule';

CREATE FUNCTION ree_delete_exception(rule_id bigint, matching jsonb)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_delete_exception IS 'take an exception back';

CREATE FUNCTION ree_store.repeat_run(ruleset text, call text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF call IS NULL THEN
        RAISE 'rule set "%" has no run of yours to repeat', ruleset
        USING ERRCODE = 'undefined_object', HINT = 'ree_runs shows the runs and their owners.';
    END IF;
    EXECUTE call;
END $$;
COMMENT ON FUNCTION ree_store.repeat_run IS 'make the call that ree_rediscover has put together';

-- Only the caller's own run is repeated: another role's arguments would run with our rights.
-- An atomic body binds its names now, so it is safe under the caller's search_path.
CREATE FUNCTION ree_rediscover(ruleset text)
RETURNS TABLE (rule_id bigint, change text, rule text, support bigint, violations bigint,
               previous_support bigint, previous_violations bigint)
BEGIN ATOMIC
    SELECT ree_store.repeat_run(ree_rediscover.ruleset, (
        SELECT format('SELECT pg_catalog.count(*) FROM %s.%I(%s)', extnamespace::regnamespace,
                      'ree_' || r.method,
                      string_agg(format('%I => %L', key, CASE jsonb_typeof(value)
                          WHEN 'array' THEN ARRAY(SELECT jsonb_array_elements_text(value))::text
                          ELSE value #>> '{}' END), ', '))
        FROM ree_runs r, jsonb_each(jsonb_set(r.arguments, '{ruleset}', to_jsonb(r.ruleset))),
             pg_extension
        WHERE r.ruleset = ree_rediscover.ruleset AND r.owner = current_user AND extname = 'ree'
        GROUP BY r.method, extnamespace));
    SELECT c.rule_id, c.change, c.rule, c.support, c.violations,
           c.previous_support, c.previous_violations
    FROM ree_changes c
    WHERE c.ruleset = ree_rediscover.ruleset AND c.owner = current_user
    ORDER BY c.change DESC, c.rule_id;
END;
COMMENT ON FUNCTION ree_rediscover IS 'repeat the run of a rule set, and return what changed';
-- The models that learned pruning has trained. A rule set has one at most, and its run is written
-- first, so the run's row lock guards the model too.

CREATE TABLE ree_store.pruning_models (
    ruleset text NOT NULL,
    owner name NOT NULL,
    source text NOT NULL,
    run_id bigint NOT NULL,
    trained_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    source_rows bigint NOT NULL,
    reads text[] NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (ruleset, owner)
);
COMMENT ON TABLE ree_store.pruning_models IS 'the rows of ree_pruning_models';

CREATE VIEW ree_pruning_models WITH (security_barrier) AS
SELECT * FROM (TABLE ree_store.pruning_models) AS m
WHERE ree_store.may_read(current_user, owner, reads);
COMMENT ON VIEW ree_pruning_models IS 'the model of each rule set, and the run that trained it';
GRANT SELECT ON ree_pruning_models TO PUBLIC;

-- Checks, their history, and what they compare with.

CREATE TABLE ree_store.baselines (
    rule_id bigint NOT NULL,
    part int NOT NULL,
    meaning uuid NOT NULL,  -- that of the rule when the baseline was taken
    taken_at timestamptz NOT NULL,
    table_rows bigint NOT NULL,
    covered_rows bigint NOT NULL,
    fingerprints bytea NOT NULL,  -- eight bytes for each row to blame
    PRIMARY KEY (rule_id, part)
);
ALTER TABLE ree_store.baselines ALTER fingerprints SET STORAGE EXTERNAL;
COMMENT ON TABLE ree_store.baselines IS 'the rows of ree_baselines';

-- Fingerprints cover the primary key, which other readers of the rule may have no right to.
CREATE VIEW ree_baselines WITH (security_barrier) AS
SELECT b.* FROM ree_store.baselines b JOIN ree_rules r USING (rule_id)
WHERE r.owner = current_user OR (SELECT rolsuper FROM pg_roles WHERE rolname = current_user);
COMMENT ON VIEW ree_baselines IS 'the known violations of your rules, and the rows that they covered';

CREATE TABLE ree_store.checks (
    rule_id bigint NOT NULL,
    checked_at timestamptz NOT NULL,
    status text NOT NULL,
    failed boolean NOT NULL,
    support bigint,
    violations bigint,
    confidence float8,
    exceptions bigint,
    new_rows bigint,
    covered_rows bigint,
    table_rows bigint,
    recent boolean NOT NULL,
    detail text,
    PRIMARY KEY (rule_id, checked_at)
);
COMMENT ON TABLE ree_store.checks IS 'the rows of ree_checks';

CREATE VIEW ree_checks WITH (security_barrier) AS
SELECT r.ruleset, r.rule, c.* FROM ree_store.checks c JOIN ree_rules r USING (rule_id);
COMMENT ON VIEW ree_checks IS 'the latest results of ree_check for each rule';

GRANT SELECT ON ree_baselines, ree_checks TO PUBLIC;

CREATE FUNCTION ree_check(
    ruleset text,
    only_accepted boolean DEFAULT false,
    recent text DEFAULT NULL,
    max_drop float8 DEFAULT 0.1,
    save boolean DEFAULT true,
    channel text DEFAULT 'ree')
RETURNS TABLE (rule_id bigint, rule text, status text, failed boolean,
               support bigint, violations bigint, confidence float8, exceptions bigint,
               new_rows bigint, saved_support bigint, saved_violations bigint,
               saved_confidence float8, detail text)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_check IS 'count the rules of a set now, and notify of those that got worse';

CREATE FUNCTION ree_acknowledge(ruleset text)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_acknowledge(text) IS 'take the present state of a rule set as known';

CREATE FUNCTION ree_acknowledge(VARIADIC rule_ids bigint[])
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_acknowledge(bigint[]) IS 'take the present state of rules as known';

CREATE FUNCTION ree_violations(rule_id bigint, max_rows bigint DEFAULT NULL)
RETURNS TABLE (row_key jsonb, row_values jsonb, blamed boolean, is_new boolean, conflicts bigint)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_violations(bigint, bigint) IS 'the rows that break a saved rule';

CREATE FUNCTION ree_violations(rule text, max_rows bigint DEFAULT NULL)
RETURNS TABLE (row_key jsonb, row_values jsonb, blamed boolean, is_new boolean, conflicts bigint)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_violations(text, bigint) IS 'the rows that break a rule';

CREATE FUNCTION ree_sql(rule_id bigint, output text DEFAULT 'counts')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_sql(bigint, text) IS 'a plain query for a saved rule';

CREATE FUNCTION ree_sql(rule text, output text DEFAULT 'counts')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_sql(text, text) IS 'a plain query for a rule';
-- Models, and entity resolution.

CREATE TABLE ree_store.models (
    name text PRIMARY KEY,
    kind text NOT NULL,
    threshold float8,
    source text,
    columns text[] NOT NULL,
    other text,
    other_columns text[] NOT NULL,
    function text,
    blocking text,
    bytes bigint NOT NULL,
    owner name NOT NULL,
    created_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    reads text[] NOT NULL
);
COMMENT ON TABLE ree_store.models IS 'the rows of ree_models';

CREATE TABLE ree_store.model_data (
    name text NOT NULL,
    part int NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (name, part)
);
COMMENT ON TABLE ree_store.model_data IS 'the rows of ree_model_data';

CREATE VIEW ree_models WITH (security_barrier) AS
SELECT * FROM (TABLE ree_store.models) AS m WHERE ree_store.may_read(current_user, owner, reads);
COMMENT ON VIEW ree_models IS 'the models that ree_create_model made';

CREATE VIEW ree_model_data WITH (security_barrier) AS
SELECT d.* FROM ree_store.model_data d JOIN ree_models USING (name);
COMMENT ON VIEW ree_model_data IS 'the stored form of each model, in parts';

GRANT SELECT ON ree_models, ree_model_data TO PUBLIC;

CREATE FUNCTION ree_create_model(
    name text,
    kind text,
    source regclass DEFAULT NULL,
    other regclass DEFAULT NULL,
    columns text[] DEFAULT NULL,
    other_columns text[] DEFAULT NULL,
    pairs regclass DEFAULT NULL,
    function text DEFAULT NULL,
    blocking text DEFAULT NULL,
    threshold float8 DEFAULT NULL,
    replace boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_create_model IS 'make a model for ree_match, and return how to call it';

CREATE FUNCTION ree_drop_model(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_drop_model IS 'remove a model that no saved rule uses';

CREATE FUNCTION ree_match(model text, a "any") RETURNS boolean
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_match(text, "any") IS 'whether a model is true of one value or ROW(...)';

CREATE FUNCTION ree_match(model text, a "any", b "any") RETURNS boolean
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_match(text, "any", "any") IS 'whether a model takes two values to match';

CREATE FUNCTION ree_match(model text, a "any", b "any", threshold float8) RETURNS boolean
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_match(text, "any", "any", float8) IS
    'whether a model''s score of two values reaches a threshold';

CREATE FUNCTION ree_match_score(model text, a "any", b "any") RETURNS float8
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_match_score IS 'a model''s score of two values, from 0 to 1';

CREATE FUNCTION ree_resolve(
    source regclass,
    other regclass DEFAULT NULL,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    known regclass DEFAULT NULL,
    one_to_one boolean DEFAULT NULL)
RETURNS TABLE (left_key jsonb, right_key jsonb, score float8, entity_id bigint, rule text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_resolve IS 'find the rows of one table, or of two, that are the same entity';
CREATE FUNCTION ree_infer(
    source regclass,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    min_rows float8 DEFAULT NULL,
    min_confidence float8 DEFAULT 0.6,
    max_predicates int DEFAULT NULL,
    dependencies boolean DEFAULT false,
    reduce boolean DEFAULT true,
    expand boolean DEFAULT false,
    ruleset text DEFAULT NULL,
    save boolean DEFAULT true)
RETURNS TABLE (rule_id bigint, rule text, support bigint, violations bigint, confidence float8,
               exceptions bigint, score float8, patterns int)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_infer IS 'find the rules that best explain a dirty table, and save them';

CREATE FUNCTION ree_infer_cells(
    source regclass,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    min_rows float8 DEFAULT NULL,
    min_confidence float8 DEFAULT 0.6,
    max_predicates int DEFAULT NULL)
RETURNS TABLE (row_key jsonb, column_name text, value text, suggestion text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_infer_cells IS 'the cells that the model of ree_infer takes for dirty';

CREATE FUNCTION ree_errors(
    source regclass,
    ruleset text DEFAULT NULL,
    related regclass[] DEFAULT NULL,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    min_probability float8 DEFAULT NULL)
RETURNS TABLE (row_key jsonb, column_name text, value text, suggestion text, probability float8,
               rule_id bigint, rule text, evidence text, alternatives text[])
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_errors IS 'find the cells that are probably wrong, and their right values';

-- `cells` defaults to JSON's null, so that an aggregate over no rows asks for no repair.
CREATE FUNCTION ree_repair(
    source regclass,
    apply boolean DEFAULT false,
    ruleset text DEFAULT NULL,
    cells jsonb DEFAULT 'null',
    fill_nulls text[] DEFAULT NULL,
    min_probability float8 DEFAULT 0.9,
    max_changes bigint DEFAULT 1000)
RETURNS TABLE (repair_id bigint, row_key jsonb, column_name text, old_value text, new_value text,
               probability float8, rule_id bigint, status text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_repair IS 'show or apply the repairs that accepted rules or given cells ask for';

CREATE FUNCTION ree_undo(repair_id bigint)
RETURNS TABLE (row_key jsonb, column_name text, old_value text, new_value text, status text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_undo IS 'restore the cells of a repair that have not changed since';

CREATE SEQUENCE ree_repair_ids;
COMMENT ON SEQUENCE ree_repair_ids IS 'numbers the repairs';

CREATE TABLE ree_store.repairs (
    repair_id bigint NOT NULL,
    ordinal int NOT NULL,
    source text NOT NULL,
    row_key jsonb NOT NULL,
    column_name text NOT NULL,
    old_value text,
    new_value text,
    probability float8,
    rule_id bigint,
    owner name NOT NULL,
    repaired_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    undone_at timestamptz,
    reads text[] NOT NULL,
    PRIMARY KEY (repair_id, ordinal)
);
COMMENT ON TABLE ree_store.repairs IS 'the rows of ree_repairs';

CREATE FUNCTION ree_store.next_repair_id() RETURNS bigint
LANGUAGE sql RETURN nextval('ree_repair_ids');
COMMENT ON FUNCTION ree_store.next_repair_id IS 'the number of a new repair';

CREATE VIEW ree_repairs WITH (security_barrier) AS
SELECT * FROM (TABLE ree_store.repairs) AS r WHERE ree_store.may_read(current_user, owner, reads);
COMMENT ON VIEW ree_repairs IS 'each cell that ree_repair has changed, with its old and new value';

GRANT SELECT ON ree_repairs TO PUBLIC;
GRANT SELECT ON SEQUENCE ree_repair_ids TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('ree_repair_ids', '');

-- Rules for other tools, and for people.

CREATE FUNCTION ree_export(
    ruleset text,
    format text DEFAULT 'json',
    only_accepted boolean DEFAULT false,
    rule_ids bigint[] DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_export IS 'write a rule set as json, sql, constraints, dbt or graphviz';

CREATE FUNCTION ree_ruleset(ruleset text, only_accepted boolean DEFAULT false)
RETURNS TABLE (rule_id bigint, place bigint) LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_ruleset IS 'the ids of the rules of a set that are in force, best first';

CREATE FUNCTION ree_describe(rule_id bigint) RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_describe(bigint) IS 'a saved rule in plain words';

CREATE FUNCTION ree_describe(rule text) RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_describe(text) IS 'a rule in plain words';

-- A rule leads to the left columns of its consequence from all its other columns, but for those
-- that merely join two tables.
CREATE VIEW ree_dependencies AS
SELECT DISTINCT goal.rule_id, term.relation AS from_table, term.attribute AS from_column,
       goal.left_table AS to_table, goal.left_column AS to_column
FROM ree_predicates goal
LEFT JOIN (
    ree_predicates p CROSS JOIN LATERAL (
        VALUES (p.left_table, p.left_column), (p.right_table, p.right_column)
    ) AS term (relation, attribute)
) ON p.rule_id = goal.rule_id AND term.attribute IS NOT NULL
     AND (term.relation, term.attribute) <> (goal.left_table, goal.left_column)
     AND CASE WHEN p.is_consequence THEN p.part = goal.part
              ELSE p.operator <> '=' OR p.left_table = coalesce(p.right_table, p.left_table) END
WHERE goal.is_consequence;
COMMENT ON VIEW ree_dependencies IS 'the columns that each saved rule leads from and to';
GRANT SELECT ON ree_dependencies TO PUBLIC;

CREATE FUNCTION ree_store.dot_string(label text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN '"' || regexp_replace(regexp_replace(replace(label, '&', '&amp;'), E'([\\\\"])', E'\\\\\\1', 'g'),
                             E'[\\x01-\\x09\\x0b-\\x1f]', ' ', 'g') || '"';
COMMENT ON FUNCTION ree_store.dot_string IS 'text as a string of Graphviz';

-- Rules that lead from the same columns to the same column share their arrows, which meet in a
-- point if there are several.
CREATE FUNCTION ree_store.graphviz(ruleset text, ids bigint[]) RETURNS text
LANGUAGE sql STABLE AS $$
    WITH edges AS (SELECT * FROM @extschema@.ree_dependencies WHERE rule_id = ANY (ids)),
    nodes AS (
        SELECT relation, attribute,
               'c' || row_number() OVER (ORDER BY relation COLLATE "C", attribute COLLATE "C") AS id
        FROM (SELECT to_table, to_column FROM edges
              UNION SELECT from_table, from_column FROM edges WHERE from_column IS NOT NULL
             ) AS used (relation, attribute)),
    clusters AS (
        SELECT format(E'  subgraph cluster_%s {\n    label=%s;\n%s  }\n', min(id COLLATE "C"),
                      ree_store.dot_string(relation),
                      string_agg(format(E'    %s [label=%s];\n', id, ree_store.dot_string(attribute)),
                                 '' ORDER BY attribute COLLATE "C")) AS lines
        FROM nodes GROUP BY relation),
    leads AS (
        SELECT rule_id, head.id AS head, array_agg(tail.id ORDER BY tail.id COLLATE "C") AS tails
        FROM edges
        JOIN nodes tail ON (tail.relation, tail.attribute) = (from_table, from_column)
        JOIN nodes head ON (head.relation, head.attribute) = (to_table, to_column)
        GROUP BY rule_id, head.id),
    arrows AS (
        SELECT head, tails, 'j' || row_number() OVER (ORDER BY head, tails) AS joint,
               CASE WHEN bool_or(violations = 0) THEN 'solid' ELSE 'dashed' END AS style,
               ree_store.dot_string(left(string_agg(rule, E'\n' ORDER BY rule COLLATE "C"), 2000)) AS tip
        FROM leads JOIN ree_store.rules USING (rule_id) GROUP BY head, tails)
    SELECT concat(
        'digraph ', ree_store.dot_string(ruleset), E' {\n',
        E'  graph [rankdir=LR, fontname=Helvetica, style=rounded, color=gray70];\n',
        E'  node [shape=box, style="rounded,filled", fillcolor=aliceblue, fontname=Helvetica];\n',
        (SELECT string_agg(lines, '' ORDER BY lines COLLATE "C") FROM clusters),
        (SELECT string_agg(CASE cardinality(tails)
             WHEN 1 THEN format(E'  %s -> %s [style=%s, tooltip=%s];\n', tails[1], head, style, tip)
             ELSE format(E'  %1$s [shape=point];\n  {%2$s} -> %1$s [style=%4$s, arrowhead=none];\n'
                         '  %1$s -> %3$s [style=%4$s, tooltip=%5$s];\n',
                         joint, array_to_string(tails, ' '), head, style, tip) END,
             '' ORDER BY head, tails) FROM arrows),
        E'}\n')
$$;
COMMENT ON FUNCTION ree_store.graphviz IS 'the graph of the columns of these rules';

-- A rule set as a JSON document, which docs/export.md defines. It has no ids and a fixed order, so
-- the same rules give the same text in any database.

CREATE FUNCTION ree_store.json_block(brackets text, depth int, lines text[]) RETURNS json
LANGUAGE sql IMMUTABLE
RETURN (left(brackets, 1) || E'\n' || repeat('  ', depth + 1)
        || array_to_string(lines, E',\n' || repeat('  ', depth + 1))
        || E'\n' || repeat('  ', depth) || right(brackets, 1))::json;
COMMENT ON FUNCTION ree_store.json_block IS 'a JSON array or object with one entry a line';

CREATE FUNCTION ree_store.json_members(depth int, object json) RETURNS json
LANGUAGE sql IMMUTABLE STRICT
RETURN ree_store.json_block('{}', depth, ARRAY(
    SELECT to_json(key) || ': ' || value FROM json_each(object) WHERE json_typeof(value) <> 'null'));
COMMENT ON FUNCTION ree_store.json_members IS 'a JSON object with one member a line, and no nulls';

CREATE FUNCTION ree_store.rule_document(reader name, r ree_store.rules) RETURNS json
LANGUAGE sql STABLE
RETURN ree_store.json_members(2, json_build_object(
    'rule', r.rule, 'origin', r.origin, 'status', r.status, 'note', r.note, 'tolerance', r.tolerance,
    'support', r.support, 'violations', r.violations, 'exceptions', r.exceptions, 'score', r.score,
    'slots', (SELECT json_agg(slot ORDER BY ordinal) FROM ree_store.predicates
              WHERE rule_id = r.rule_id AND slot IS NOT NULL AND r.patterns > 1),
    'tableau', (
        SELECT ree_store.json_block('[]', 3, array_agg(json_strip_nulls(json_build_object(
                   'constants', constants, 'support', support, 'violations', violations,
                   'exceptions', exceptions, 'score', score))::text ORDER BY pattern))
        FROM ree_store.tableaux WHERE rule_id = r.rule_id AND r.patterns > 1),
    'exempt', (
        SELECT ree_store.json_block('[]', 3, array_agg(
                   jsonb_build_object('matching', matching, 'note', note)::text
                   ORDER BY matching::text COLLATE "C"))
        FROM ree_store.exceptions
        WHERE rule_id = r.rule_id AND ree_store.may_read(reader, r.owner, reads)),
    'baseline', (
        SELECT json_strip_nulls(json_build_object(
                   'table_rows', table_rows, 'covered_rows', covered_rows,
                   'fingerprints', array_agg(replace(encode(fingerprints, 'base64'), E'\n', '')
                                             ORDER BY part)))
        FROM ree_store.baselines
        WHERE rule_id = r.rule_id AND meaning = r.meaning
          AND (r.owner = reader OR (SELECT rolsuper FROM pg_roles WHERE rolname = reader))
        GROUP BY table_rows, covered_rows)));
COMMENT ON FUNCTION ree_store.rule_document IS 'one rule of a JSON document';

CREATE FUNCTION ree_store.write_document(reader name, set_name text, ids bigint[]) RETURNS text
LANGUAGE sql STABLE SET extra_float_digits = 1 SET timezone = 'UTC'
RETURN ree_store.json_members(0, json_build_object(
    'format', 'ree', 'version', 1, 'ruleset', set_name,
    'run', (SELECT ree_store.json_members(1, (to_jsonb(run) - '{run_id,ruleset,owner,reads}'::text[])::json)
            FROM ree_store.runs run
            WHERE ruleset = set_name AND ree_store.may_read(reader, owner, reads)
              AND owner = coalesce((SELECT owner FROM ree_store.rules WHERE rule_id = ids[1]), reader)),
    'rules', coalesce(
        (SELECT ree_store.json_block('[]', 1, array_agg(ree_store.rule_document(reader, r)::text ORDER BY place))
         FROM unnest(ids) WITH ORDINALITY AS listed (rule_id, place) JOIN ree_store.rules r USING (rule_id)),
        '[]'))) || E'\n';
COMMENT ON FUNCTION ree_store.write_document IS 'these rules, and the run of their set, as JSON';

-- `kinds` gives the kind of each member that the object may have. One that ends in ! is required.
CREATE FUNCTION ree_store.object_fault(object jsonb, kinds jsonb) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN jsonb_typeof(object) <> 'object' THEN 'it must be an object' ELSE (
    SELECT CASE WHEN kind IS NULL THEN
                    format('"%s" is not one of its members, which are: %s', key,
                           (SELECT string_agg(k, ', ' ORDER BY k) FROM jsonb_object_keys(kinds) k))
                WHEN value IS NULL THEN format('"%s" is missing', key)
                ELSE format('"%s" must be %s, not %s', key, rtrim(kind, '!'), left(value::text, 40)) END
    FROM (SELECT * FROM jsonb_each(object) WHERE value <> 'null') AS given
    FULL JOIN jsonb_each_text(kinds) AS known (key, kind) USING (key)
    WHERE CASE WHEN value IS NULL THEN kind LIKE '%!' ELSE CASE rtrim(kind, '!')
        WHEN 'a count' THEN value::text !~ '^[0-9]{1,18}$'
        WHEN 'a number from 0' THEN jsonb_typeof(value) <> 'number' OR value < '0' OR value > '1e18'
        WHEN 'a number from 0 to 1' THEN jsonb_typeof(value) <> 'number' OR value < '0' OR value > '1'
        WHEN 'a string' THEN jsonb_typeof(value) <> 'string'
        WHEN 'an object' THEN jsonb_typeof(value) <> 'object'
        WHEN 'an array' THEN jsonb_typeof(value) <> 'array'
        WHEN 'an array of values' THEN jsonb_typeof(value) <> 'array'
            OR value @? 'strict $[*].type() ? (@ == "null" || @ == "array" || @ == "object")'
        WHEN 'an array of numbers' THEN value::text !~ '^[[][0-9]{1,3}(, [0-9]{1,3})*[]]$'
        ELSE NOT coalesce(value #>> '{}' = ANY (string_to_array(rtrim(kind, '!'), ' or ')), false)
        END END
    ORDER BY kind IS NOT NULL, key LIMIT 1) END;
COMMENT ON FUNCTION ree_store.object_fault IS 'what is wrong with an object of a JSON document';

CREATE FUNCTION ree_store.document_fault(document jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    counts CONSTANT jsonb := '{"support": "a count", "violations": "a count", "exceptions": "a count",
                               "score": "a number from 0 to 1"}';
    fault text;
    rule jsonb;
    place bigint;
BEGIN
    IF document -> 'version' > '1' AND jsonb_typeof(document -> 'version') = 'number' THEN
        RETURN format('The document has version %s, and this release of ree reads version 1.',
                      document -> 'version');
    END IF;
    fault := coalesce(
        'In the document, ' || ree_store.object_fault(document, '{"format": "ree!", "version": "1!",
            "ruleset": "a string", "run": "an object", "rules": "an array!"}'),
        -- ree_rediscover calls the function that the method names.
        'In the run, ' || ree_store.object_fault(
            jsonb_build_object('method', document #> '{run,method}', 'source', document #> '{run,source}',
                               'arguments', document #> '{run,arguments}'),
            CASE WHEN document -> 'run' <> 'null' THEN
                '{"method": "discover or infer!", "source": "a string!", "arguments": "an object!"}'::jsonb END));
    IF fault IS NOT NULL THEN RETURN fault || '.'; END IF;

    FOR rule, place IN SELECT * FROM jsonb_array_elements(document -> 'rules') WITH ORDINALITY LOOP
        fault := format('In rule %s, ', place) || ree_store.object_fault(rule, counts || '{
            "rule": "a string!", "origin": "typed or discover or infer or import",
            "status": "discovered or accepted or rejected",
            "note": "a string", "tolerance": "a number from 0", "slots": "an array of numbers",
            "tableau": "an array", "exempt": "an array", "baseline": "an object"}');
        IF fault IS NULL THEN
            SELECT format('In %s of rule %s, %s', part, place, wrong) INTO fault
            FROM (SELECT 'pattern ' || n, entry, counts || '{"constants": "an array of values!"}'
                  FROM jsonb_array_elements(nullif(rule -> 'tableau', 'null')) WITH ORDINALITY e (entry, n)
                  UNION ALL
                  SELECT 'exception ' || n, entry, '{"matching": "an object!", "note": "a string"}'
                  FROM jsonb_array_elements(nullif(rule -> 'exempt', 'null')) WITH ORDINALITY e (entry, n)
                  UNION ALL
                  SELECT 'the baseline', rule -> 'baseline', '{"table_rows": "a count!",
                      "covered_rows": "a count!", "fingerprints": "an array of values!"}'
                  WHERE rule -> 'baseline' <> 'null'
                 ) AS parts (part, entry, kinds), ree_store.object_fault(entry, kinds) AS wrong
            WHERE wrong IS NOT NULL LIMIT 1;
        END IF;
        IF fault IS NOT NULL THEN RETURN fault || '.'; END IF;
    END LOOP;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION ree_store.document_fault IS 'what is wrong with a JSON document, if anything';

CREATE FUNCTION ree_import(
    document text,
    ruleset text DEFAULT NULL,
    replace boolean DEFAULT false,
    schema text DEFAULT NULL,
    recount boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_import(text, text, boolean, text, boolean) IS
    'save the rule set of a JSON document, and return how many rules it has';

CREATE FUNCTION ree_import(
    document jsonb,
    ruleset text DEFAULT NULL,
    replace boolean DEFAULT false,
    schema text DEFAULT NULL,
    recount boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_import(jsonb, text, boolean, text, boolean) IS
    'save the rule set of a JSON document, and return how many rules it has';

-- JavaScript would round a large number, so the values of rows go as text.
CREATE FUNCTION ree_report_values(object jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE RETURN (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(object));
COMMENT ON FUNCTION ree_report_values IS 'for ree_report: an object with all its values as strings';

-- It runs under the caller's search_path, so every name is qualified.
CREATE FUNCTION ree_store.first_errors(source text, most int,
                                       OUT found_cells bigint, OUT cells jsonb, OUT trouble text)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT pg_catalog.count(*), pg_catalog.jsonb_agg(e ORDER BY e.ordinality)
                                FILTER (WHERE e.ordinality OPERATOR(pg_catalog.<=) most)
    INTO found_cells, cells
    FROM @extschema@.ree_errors(source::pg_catalog.regclass) WITH ORDINALITY e;
EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name
               OR object_not_in_prerequisite_state OR data_exception
               OR configuration_limit_exceeded OR program_limit_exceeded THEN
    trouble := SQLERRM;
END $$;
COMMENT ON FUNCTION ree_store.first_errors IS 'the first rows of ree_errors, or why it has none';

CREATE FUNCTION ree_store.report_suspects(source text, most int) RETURNS jsonb
RETURN (
    SELECT CASE WHEN trouble IS NOT NULL THEN jsonb_build_object('trouble', trouble) ELSE
        jsonb_build_object('count', found_cells, 'cells', ARRAY(
            SELECT cell || jsonb_build_object(
                       'row_key', ree_report_values(nullif(cell -> 'row_key', 'null')))
            FROM jsonb_array_elements(cells) AS cell)) END
    FROM ree_store.first_errors(source, most));
COMMENT ON FUNCTION ree_store.report_suspects IS 'the suspect cells of a table, for ree_report';

-- All that the client's report shows. It saves nothing, so it also runs on a standby. A table is
-- searched for suspect cells only if a rule could be counted on it, and so the caller trusts it.
CREATE FUNCTION ree_report(
    ruleset text,
    only_accepted boolean DEFAULT false,
    max_rules int DEFAULT 100,
    max_examples int DEFAULT 3,
    max_cells int DEFAULT 50)
RETURNS jsonb SET jit = off
BEGIN ATOMIC
    WITH ranked AS (SELECT * FROM ree_ruleset(ruleset, only_accepted)),
    checked AS (
        SELECT c.*, place, row_number() OVER (ORDER BY c.failed DESC, place) <= max_rules AS shown
        FROM ree_check(ruleset, only_accepted, save => false) c
        LEFT JOIN ranked USING (rule_id)
    )
    SELECT jsonb_build_object(
        'ruleset', ree_report.ruleset, 'database', current_database(), 'made_at', now(),
        'rule_count', count(*), 'failed', count(*) FILTER (WHERE c.failed),
        'exact', count(*) FILTER (WHERE c.violations = 0),
        'rules', coalesce(jsonb_agg(
            to_jsonb(c) - 'shown' || jsonb_build_object(
                'words', CASE WHEN c.rule IS NOT NULL THEN ree_describe(c.rule_id) END,
                'score', r.score, 'decision', r.status, 'note', r.note, 'patterns', r.patterns,
                'tableau', ARRAY(SELECT to_jsonb(t.constants) FROM ree_tableaux t
                                 WHERE t.rule_id = c.rule_id AND r.patterns > 1
                                 ORDER BY t.pattern LIMIT max_examples),
                'examples', ARRAY(
                    SELECT jsonb_build_object('row_key', ree_report_values(v.row_key),
                               'row_values', ree_report_values(v.row_values), 'is_new', v.is_new)
                    FROM ree_violations(c.rule_id, max_examples) v
                    WHERE c.violations > 0 AND max_examples > 0 AND v.blamed),
                'edges', ARRAY(
                    SELECT to_jsonb(d) - 'rule_id' FROM ree_dependencies d
                    WHERE d.rule_id = c.rule_id ORDER BY d),
                'history', ARRAY(
                    SELECT jsonb_build_object('at', h.checked_at, 'exceptions', h.exceptions,
                                              'failed', h.failed)
                    FROM ree_checks h WHERE h.rule_id = c.rule_id AND NOT h.recent
                    ORDER BY h.checked_at))
            ORDER BY c.place) FILTER (WHERE c.shown), '[]'),
        'trend', ARRAY(
            SELECT jsonb_build_object('at', h.checked_at, 'exceptions', sum(h.exceptions),
                                      'failed', bool_or(h.failed))
            FROM ree_checks h JOIN ranked USING (rule_id) WHERE NOT h.recent
            GROUP BY h.checked_at ORDER BY h.checked_at),
        'suspects', ARRAY(
            SELECT jsonb_build_object('table', saved.tables[1]) || CASE
                WHEN count(one.support) = 0 THEN jsonb_build_object('trouble', min(one.detail))
                ELSE ree_store.report_suspects(saved.tables[1], max_cells) END
            FROM checked one JOIN ree_rules saved USING (rule_id)
            WHERE max_cells > 0 GROUP BY saved.tables[1] ORDER BY saved.tables[1]))
    FROM checked c LEFT JOIN ree_rules r USING (rule_id);
END;
COMMENT ON FUNCTION ree_report IS 'the state of a rule set, with examples, suspect cells and trends';
-- Backups of all the tables in ree_store.
--
-- If pg_dump read those tables, it would fail for every role but a superuser. It reads ree_backup
-- instead, which is always empty. The query that it uses goes on to the catalog's views, so a dump
-- holds what its maker may see. On restore, a trigger sends the rows back to their tables.

CREATE TABLE ree_backup (store name, entries jsonb, CONSTRAINT ree_backup_is_empty CHECK (false));
COMMENT ON TABLE ree_backup IS 'always empty: carries the catalog through pg_dump and restore';
GRANT SELECT ON ree_backup TO PUBLIC;

-- A stamp in `reads` is the OID of a role or a table, which another database does not share. A dump
-- says only whether the name still had its stamp, and a restore gives those that did the new one.
CREATE FUNCTION ree_backup_entry(entry jsonb, restoring boolean) RETURNS jsonb
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
SELECT jsonb_set(entry, '{reads}', coalesce(jsonb_agg(
           jsonb_set(read, '{4}', to_jsonb(CASE
               WHEN restoring AND read ->> 4 = 'same' THEN coalesce(stamp, 'gone')
               WHEN NOT restoring AND read ->> 4 = stamp THEN 'same'
               ELSE 'gone' END))
           ORDER BY place), '[]'), create_if_missing => false)
FROM jsonb_array_elements(entry -> 'reads') WITH ORDINALITY AS reads (read, place)
LEFT JOIN LATERAL (
    SELECT format('%s.%s', c.oid, coalesce(a.attnum, 0)) AS stamp
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attname = (read ->> 3)::name
    WHERE n.nspname = (read ->> 0)::name AND c.relname = (read ->> 1)::name
    UNION ALL
    SELECT oid::text FROM pg_roles WHERE read ->> 0 = '' AND rolname = (read ->> 2)::name) AS now ON true
$$;
COMMENT ON FUNCTION ree_backup_entry IS 'a row of the catalog on its way into or out of a dump';

CREATE FUNCTION ree_backup_rows() RETURNS SETOF ree_backup
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 AS $$
DECLARE
    store name;
    -- pg_dump forbids all views with this setting. Ours are safe to read.
    restriction CONSTANT text := 'restrict_nonsystem_relation_kind';
    restricted CONSTANT text := current_setting(restriction, true);
BEGIN
    PERFORM set_config(restriction, '', true) WHERE restricted <> '';
    FOR store IN
        SELECT relname FROM pg_class
        WHERE relnamespace = 'ree_store'::regnamespace AND relkind = 'r' ORDER BY relname
    LOOP
        RETURN QUERY EXECUTE format(
            'SELECT $1, jsonb_agg(entry)
             FROM (SELECT @extschema@.ree_backup_entry(to_jsonb(v.*), false) AS entry,
                          row_number() OVER () / 200 AS batch
                   FROM @extschema@.%I v) AS entries
             GROUP BY batch ORDER BY batch', 'ree_' || store) USING store;
    END LOOP;
    PERFORM set_config(restriction, restricted, true) WHERE restricted <> '';
END $$;
COMMENT ON FUNCTION ree_backup_rows IS 'the catalog, as pg_dump stores it';

CREATE FUNCTION ree_store.restore() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    EXECUTE format('INSERT INTO ree_store.%1$I
                    SELECT * FROM jsonb_populate_recordset(NULL::ree_store.%1$I, $1)', NEW.store)
    USING (SELECT jsonb_agg(@extschema@.ree_backup_entry(entry, true))
           FROM jsonb_array_elements(NEW.entries) AS entry);
    RETURN NULL;
END $$;
COMMENT ON FUNCTION ree_store.restore IS 'put rows from a dump back into the catalog';

CREATE TRIGGER restore BEFORE INSERT ON ree_backup
FOR EACH ROW EXECUTE FUNCTION ree_store.restore();
COMMENT ON TRIGGER restore ON ree_backup IS 'puts rows from a dump back into the catalog';
ALTER TABLE ree_backup ENABLE ALWAYS TRIGGER restore;

SELECT pg_catalog.pg_extension_config_dump('ree_backup',
                                           'UNION ALL SELECT * FROM @extschema@.ree_backup_rows()');

-- What applies to all the objects above.

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    store regclass;
BEGIN
    -- With no policy, this keeps out even the roles that may read or write all tables.
    FOR store IN
        SELECT oid FROM pg_class WHERE relnamespace = 'ree_store'::regnamespace AND relkind = 'r'
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', store);
    END LOOP;
END $$;

-- The views and SQL bodies have now bound their names, under a search_path with the extension's
-- schema on it. A function that someone put there may have been a closer match than the system's.
DO $$
DECLARE
    stranger text;
BEGIN
    WITH members AS (
        SELECT classid, objid FROM pg_depend
        WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ree')),
    parts AS (
        TABLE members
        UNION SELECT classid, objid FROM pg_depend
        WHERE (refclassid, refobjid) IN (TABLE members) AND deptype IN ('a', 'i'))
    SELECT pg_describe_object(refclassid, refobjid, 0) INTO stranger
    FROM pg_depend JOIN parts USING (classid, objid)
    WHERE refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
      AND (refclassid, refobjid) NOT IN (TABLE members);
    IF FOUND THEN
        RAISE '% would be called in place of a built-in one', stranger
        USING ERRCODE = 'object_not_in_prerequisite_state',
              HINT = 'Create the extension in a schema of its own.';
    END IF;
END $$;

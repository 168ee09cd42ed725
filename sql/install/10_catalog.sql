
-- The tables of the catalog. Each table ree_store.X is private, and the view ree_X shows each role
-- its part. Backups and the final steps of this script cover every table in ree_store: see
-- 98_backup.sql for the column names that they rely on.

CREATE FUNCTION ree_store.may_read(reader name, owner name, reads text[]) RETURNS boolean
LANGUAGE c STABLE STRICT COST 500 AS 'MODULE_PATHNAME', 'ree_may_read';
COMMENT ON FUNCTION ree_store.may_read IS 'whether a role may see what came from these columns';

CREATE FUNCTION ree_store.local_text(tables text[], rule text) RETURNS text
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 500 AS 'MODULE_PATHNAME', 'ree_local_text';
COMMENT ON FUNCTION ree_store.local_text IS 'rule text with tables as the search_path names them';

CREATE SEQUENCE ree_run_ids;
COMMENT ON SEQUENCE ree_run_ids IS 'numbers the runs';
CREATE SEQUENCE ree_repair_ids;
COMMENT ON SEQUENCE ree_repair_ids IS 'numbers the repairs';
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
    rule_id bigint PRIMARY KEY,
    ruleset text NOT NULL,
    rule text NOT NULL,  -- display text, with qualified table names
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
    identity uuid NOT NULL,  -- a digest of the rule without its constants
    meaning uuid NOT NULL,  -- a digest of the rule with all its constants
    reads text[] NOT NULL,
    time_zone text DEFAULT current_setting('TimeZone'),  -- in which the rule is evaluated
    has_tolerance boolean DEFAULT false,  -- without one, tolerance is 0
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
    expression text,  -- in part 1; $n is the left column of part n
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

-- A run is written before its model, so the run's row lock protects the model too.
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

GRANT SELECT ON SEQUENCE ree_run_ids, ree_rule_ids, ree_repair_ids TO PUBLIC;


-- Checks, their history, and the baselines that they compare with.

CREATE TABLE ree_store.baselines (
    rule_id bigint NOT NULL,
    part int NOT NULL,
    meaning uuid NOT NULL,  -- rules.meaning when the baseline was taken
    taken_at timestamptz NOT NULL,
    table_rows bigint NOT NULL,
    covered_rows bigint NOT NULL,
    fingerprints bytea NOT NULL,  -- a little-endian 64-bit hash for each blamed row
    fingerprint_version int DEFAULT 1,  -- the enum FingerprintVersion; NULL means 1
    PRIMARY KEY (rule_id, part)
);
ALTER TABLE ree_store.baselines ALTER fingerprints SET STORAGE EXTERNAL;
COMMENT ON TABLE ree_store.baselines IS 'the rows of ree_baselines';

-- Fingerprints cover the primary key, on which other readers of the rule may lack SELECT.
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
    total_covered_rows bigint,  -- covered_rows among all rows, also in a check of recent rows
    PRIMARY KEY (rule_id, checked_at)
);
COMMENT ON TABLE ree_store.checks IS 'the rows of ree_checks';

CREATE VIEW ree_checks WITH (security_barrier) AS
SELECT r.ruleset, r.rule, c.* FROM ree_store.checks c JOIN ree_rules r USING (rule_id);
COMMENT ON VIEW ree_checks IS 'the latest results of ree_check for each rule';

GRANT SELECT ON ree_baselines, ree_checks TO PUBLIC;

CREATE FUNCTION ree_check(
    ruleset text DEFAULT NULL,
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

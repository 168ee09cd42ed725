
-- Watches: the history of a table's loads, and the usual rate of violations of each rule.

CREATE TABLE ree_store.watches (
    ruleset text NOT NULL,
    owner name NOT NULL,
    source text NOT NULL,
    arrival text,
    false_alarm_rate float8 NOT NULL,
    time_zone text NOT NULL,
    watched_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    table_columns text[] NOT NULL,
    table_types text[] NOT NULL,
    columns text[] NOT NULL,  -- those of table_columns that the owner could read
    reads text[] NOT NULL,
    version bigint NOT NULL DEFAULT 0,  -- counts the updates
    state bytea NOT NULL,  -- a serialized WatchState
    known_rows bytea NOT NULL,  -- the hashes of the rows at the last check
    PRIMARY KEY (ruleset, owner)
);
ALTER TABLE ree_store.watches ALTER state SET STORAGE EXTERNAL, ALTER known_rows SET STORAGE EXTERNAL;
COMMENT ON TABLE ree_store.watches IS 'the rows of ree_watches';

CREATE VIEW ree_watches WITH (security_barrier) AS
SELECT ruleset, ree_store.get_owner_name(owner) AS owner, ree_store.get_table_name(reads, source) AS source,
       ree_store.get_column_name(reads, source, arrival) AS arrival, false_alarm_rate, time_zone, watched_at,
       ree_store.get_column_names(reads, source, columns) AS columns,
       ree_store.get_column_names(reads, source, table_columns) AS table_columns, table_types,
       octet_length(state)::bigint + octet_length(known_rows) AS bytes, version, state, known_rows, reads
FROM (TABLE ree_store.watches) AS w WHERE ree_store.may_read(current_user, w.owner, reads);
COMMENT ON VIEW ree_watches IS 'the tables that ree_watch guards';

CREATE TABLE ree_store.expectations (
    rule_id bigint PRIMARY KEY,
    usual_rate float8 CHECK (usual_rate > 0 AND usual_rate < 1),  -- NULL without a backtest
    dispersion float8 CHECK (dispersion > 0 AND dispersion <= 2),
    acknowledged_rate float8 NOT NULL DEFAULT 0 CHECK (acknowledged_rate >= 0 AND acknowledged_rate < 1),
    CHECK ((usual_rate IS NULL) = (dispersion IS NULL))
);
COMMENT ON TABLE ree_store.expectations IS 'the rows of ree_expectations';

CREATE VIEW ree_expectations WITH (security_barrier) AS
SELECT e.* FROM ree_store.expectations e JOIN ree_rules USING (rule_id);
COMMENT ON VIEW ree_expectations IS 'the share of the rows of a load that usually break each rule';

GRANT SELECT ON ree_watches, ree_expectations TO PUBLIC;

CREATE FUNCTION ree_watch(
    source regclass,
    related regclass[] DEFAULT NULL,
    ruleset text DEFAULT NULL,
    arrival text DEFAULT NULL,
    schedule text DEFAULT NULL,
    false_alarm_rate float8 DEFAULT 0.02)
RETURNS TABLE (rule_id bigint, rule text, kind text, detects text, backtest_loads int, backtest_alarms int)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_watch IS 'choose, backtest and save the nightly checks of a table';

CREATE FUNCTION ree_watch_schema(
    source regnamespace,
    schedule text DEFAULT NULL,
    false_alarm_rate float8 DEFAULT 0.02)
RETURNS TABLE (source_table regclass, rule_id bigint, rule text, kind text, detects text,
               backtest_loads int, backtest_alarms int)
LANGUAGE c ROWS 500 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_watch_schema IS 'choose, backtest and save the nightly checks of each table of a schema';

CREATE FUNCTION ree_load_history(ruleset text)
RETURNS TABLE (load_number int, load_kind text, loaded_at timestamp, row_count bigint,
               column_name text, statistic text, value float8)
LANGUAGE c ROWS 5000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_load_history IS 'the statistics of the loads that a watch compares with';

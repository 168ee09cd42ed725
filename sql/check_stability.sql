-- A check must fail on broken data, and must not depend on the session or on column names.
CREATE SCHEMA check_stability;
SET search_path = check_stability, public;
\pset format unaligned
\pset footer off

-- Saves `rule` on a column of type `old_type`, changes the type, and returns the status.
CREATE FUNCTION check_after_type_change(old_type text, value text, rule text, new_type text) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    new_status text;
BEGIN
    EXECUTE format('CREATE TABLE changing AS SELECT %L::%s AS x', value, old_type);
    PERFORM ree_add_rule('changing: -> ' || rule, 'changing');
    EXECUTE format('ALTER TABLE changing ALTER x TYPE %1$s USING x::%1$s', new_type);
    SELECT status INTO new_status FROM ree_check('changing');
    PERFORM ree_delete_ruleset('changing');
    DROP TABLE changing;
    RETURN new_status;
END $$;
CREATE TYPE size AS ENUM ('small', 'large');
SELECT old_type, rule, new_type, check_after_type_change(old_type, value, rule, new_type) = expected AS is_expected
FROM (VALUES ('int', '1000', 'x >= 500', 'text', 'error'),
             ('int', '500', 'x = 500', 'varchar', 'error'),
             ('date', '2024-01-02', $$x > '2024-01-01'$$, 'text', 'error'),
             ('text', '9', $$x > '10'$$, 'int', 'error'),
             ('size', 'small', $$x <= 'small'$$, 'text', 'error'),
             ('timestamp', '2024-01-02', $$x > '2024-01-01 12:00'$$, 'date', 'error'),
             ('int', '1000', 'x >= 500', 'bigint', 'ok'),
             ('int', '1000', 'x >= 500', 'numeric(9,2)', 'ok'),
             ('varchar(9)', 'b', $$x > 'a'$$, 'text', 'ok'),
             ('date', '2024-01-02', $$x > '2024-01-01'$$, 'timestamptz', 'ok'),
             ('text', 'small', $$x = 'small'$$, 'size', 'ok'),
             ('size', 'small', $$x = 'small'$$, 'text', 'ok')) AS cases (old_type, value, rule, new_type, expected);

-- With `recent`, a table that has lost its rows fails, with or without a baseline.
CREATE TABLE events AS SELECT i AS id, i % 10 AS kind, i % 10 * 2 AS code FROM generate_series(1, 500) i;
SELECT count(ree_add_rule('events: -> id > 0', 'typed'));
SELECT count(*) > 0 AS discovered FROM ree_discover('events', ruleset => 'found', columns => '{kind,code}');
BEGIN;
TRUNCATE events;
SELECT status, detail FROM ree_check('typed', recent => 'id > 490');
SELECT DISTINCT status FROM ree_check('found', recent => 'id > 490');
ROLLBACK;
SELECT status, detail FROM ree_check('typed', recent => 'id > 1000');
-- The reference is the last check that passed, even if all checks were of recent rows.
INSERT INTO events SELECT i, 0, 0 FROM generate_series(501, 5000) i;
SELECT status FROM ree_check('typed', recent => 'id > 500');
DELETE FROM events WHERE id <= 4000;
SELECT status, detail FROM ree_check('typed', recent => 'id > 4500');

-- Each rule keeps the time zone in which it was saved. Rows 1 to 5 are late only in Tokyo.
CREATE TABLE shipments (id int PRIMARY KEY, ordered_at timestamptz, packed_at timestamp, due_on date);
INSERT INTO shipments
SELECT i, '2024-07-01 00:00+00', CASE WHEN i <= 5 THEN timestamp '2024-07-01 01:30' ELSE '2024-07-01 12:00' END, '2024-07-01'
FROM generate_series(1, 60000) i;
SET timezone = 'UTC';
SELECT ree_add_rule('shipments: -> ordered_at <= packed_at', 'zones') AS utc_rule,
       ree_add_rule('shipments: -> due_on >= ordered_at', 'zones') AS date_rule \gset
SET timezone = 'Asia/Tokyo';
SELECT ree_add_rule('shipments: id > 0 -> ordered_at <= packed_at', 'zones') AS tokyo_rule \gset
-- In July this zone is at +02, whereas the abbreviation CET means +01.
SET timezone = 'CET';
SELECT ree_add_rule('shipments: id <= 3 -> ordered_at <= packed_at', 'zones') AS cet_rule \gset
SET timezone = 'Pacific/Auckland';
CREATE FUNCTION count_violations(query text, OUT violations bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format(E'SELECT violations FROM (%s\n) AS counts', query) INTO violations;
END $$;
CREATE VIEW zone_results AS
SELECT r.time_zone, c.status, c.violations, (ree_measure(rule_id)).violations AS measured,
       (SELECT count(*) FROM ree_violations(rule_id)) AS listed, count_violations(ree_sql(rule_id)) AS by_sql
FROM ree_check('zones') c JOIN ree_rules r USING (rule_id) ORDER BY r.rule COLLATE "C";
TABLE zone_results;
SET ree.max_memory = '1MB';
TABLE zone_results;
RESET ree.max_memory;
SELECT ree_import(ree_export('zones'), replace => true, recount => true);
TABLE zone_results;
SELECT time_zone, violations FROM ree_rules WHERE ruleset = 'zones' ORDER BY rule COLLATE "C";
SHOW timezone;
SELECT ree_import('{"format": "ree", "version": 1, "ruleset": "invalid",
                    "rules": [{"rule": "shipments: -> id > 0", "time_zone": "Mars/Olympus"}]}');
RESET timezone;

-- Fingerprints do not depend on the names or the order of the columns.
CREATE TABLE ranges (id int PRIMARY KEY, low int, high int);
INSERT INTO ranges VALUES (1, 1, 2), (2, 5, 3);
CREATE TABLE bounds (b int, a int, z int PRIMARY KEY);
INSERT INTO bounds SELECT high, low, id FROM ranges;
SELECT ree_add_rule('ranges: -> low <= high', 'names') AS first_rule, ree_add_rule('bounds: -> a <= b', 'names') AS second_rule \gset
SELECT count(DISTINCT fingerprints), min(length(fingerprints)) FROM ree_baselines WHERE rule_id IN (:first_rule, :second_rule);
ALTER TABLE ranges RENAME low TO first_value;
SELECT status, new_rows FROM ree_check('names');

SELECT count(ree_delete_ruleset(ruleset)) FROM unnest('{typed,found,zones,names}'::text[]) ruleset;
SET client_min_messages = warning;
DROP SCHEMA check_stability CASCADE;

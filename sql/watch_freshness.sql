-- A load that never arrives fails a check by the clock alone. A watch reads the clock in its own time
-- zone, so the test advances the clock by changing that zone.
CREATE SCHEMA watch_freshness;
SET search_path = watch_freshness, public;
SET client_min_messages = warning;
\pset format unaligned
\pset footer off

SET timezone = -24;
CREATE TABLE events AS
SELECT i AS id, localtimestamp - i * interval '30 minutes' AS created_at, i % 3 AS kind
FROM generate_series(0, 1500) i;
SELECT count(*) AS freshness_metrics FROM ree_watch('events', arrival => 'created_at') WHERE rule ~ 'freshness';
CREATE VIEW freshness AS
SELECT status, failed, regexp_replace(substring(detail, 'The newest.*'), '\d{4}-\d\d-\d\d( [\d:]+)?', 'DATE') AS detail
FROM ree_check('events') WHERE rule ~ 'freshness';
TABLE freshness;

-- Three days pass without a row.
UPDATE ree_store.watches SET time_zone = '<+48>-48' WHERE ruleset = 'events';
TABLE freshness;
TABLE freshness;

-- The missing rows arrive.
INSERT INTO events
SELECT -i, localtimestamp + i * interval '30 minutes', i % 3 FROM generate_series(1, 144) i;
TABLE freshness;

-- An update of neighbouring rows is no shift in the distribution of their key.
CREATE TABLE accounts (id int PRIMARY KEY, balance int);
INSERT INTO accounts SELECT hashint4(i) & 1048575 | 1024, i % 50 FROM generate_series(1, 600) i ON CONFLICT DO NOTHING;
INSERT INTO accounts VALUES (5, 20), (6, 25), (7, 30);
SELECT count(*) > 0 AS is_watched FROM ree_watch('accounts');
UPDATE accounts SET balance = balance + 1 WHERE id < 8;
SELECT rule, detail FROM ree_check('accounts') WHERE failed;
SELECT ree_delete_ruleset('accounts') > 0 AS is_deleted;

-- A rule that forbids a pattern is a format too.
SELECT ree_add_rule($$events: -> kind::text !~ '[a-z]'$$, 'events') AS rule_id \gset
SELECT kind FROM ree_rules WHERE rule_id = :rule_id;

SELECT ree_delete_ruleset('events') > 0 AS is_deleted;
DROP SCHEMA watch_freshness CASCADE;

-- An exported constraint or test enforces its rule exactly, or is omitted with the reason.
CREATE SCHEMA export_enforcement;
SET search_path = export_enforcement, public;
SET client_min_messages = warning;
\pset format unaligned
\pset footer off

-- Exports `rule` alone and runs the script twice. Returns the reason if the rule was omitted.
CREATE FUNCTION apply_constraint(rule text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    script text;
BEGIN
    PERFORM ree_add_rule(rule, 'single');
    script := ree_export('single', 'constraints');
    EXECUTE script;
    EXECUTE script;
    PERFORM ree_delete_ruleset('single');
    RETURN coalesce(substring(script FROM 'Left out: ([^\n]*)'), 'applied');
END $$;

CREATE TABLE cities (name text PRIMARY KEY, code int);
CREATE TABLE capitals () INHERITS (cities);
CREATE TABLE people (city text);
CREATE TABLE codes (code int PRIMARY KEY);
CREATE UNLOGGED TABLE staged_codes (code int PRIMARY KEY);
CREATE TABLE documents AS
SELECT i AS id, repeat('x', 10000) || i AS compressible,
       (SELECT string_agg(md5(i || '.' || j), '') FROM generate_series(1, 200) j) AS body
FROM generate_series(1, 20) i;
SELECT rule, apply_constraint(rule) FROM unnest(ARRAY[
    'people: city REFERENCES cities (name)',
    'cities: code REFERENCES codes (code)',
    'cities: UNIQUE (code)',
    'cities a, cities b: a.code = b.code -> a.name = b.name',
    'cities: -> code > 0',
    'codes: code REFERENCES staged_codes (code)',
    'documents: UNIQUE (body)',
    'documents a, documents b: a.id = b.id -> a.body = b.body',
    'documents: UNIQUE (compressible)',
    'documents a, documents b: a.id = b.id -> a.compressible = b.compressible']) rule;
\set VERBOSITY sqlstate
INSERT INTO capitals VALUES ('Paris', -1);
\set VERBOSITY default

-- A foreign table, also as a partition.
CREATE EXTENSION file_fdw;
CREATE SERVER export_files FOREIGN DATA WRAPPER file_fdw;
CREATE TABLE orders (quantity int) PARTITION BY RANGE (quantity);
CREATE FOREIGN TABLE remote_orders PARTITION OF orders DEFAULT SERVER export_files OPTIONS (filename '/dev/null');
SELECT apply_constraint('orders: -> quantity > 0'), apply_constraint('remote_orders: -> quantity > 0');

-- The script can run again after a foreign key has come to depend on its unique index.
CREATE TABLE "air$ree$ports" AS SELECT 'JFK' AS faa;
CREATE TABLE flights AS SELECT 'JFK' AS dest;
SELECT ree_add_rule('"air$ree$ports": UNIQUE (faa)', 'air') AS unique_rule,
       ree_add_rule('flights: dest REFERENCES "air$ree$ports" (faa)', 'air') AS reference_rule \gset
DO $$ BEGIN FOR run IN 1..3 LOOP EXECUTE ree_export('air', 'constraints'); END LOOP; END $$;
\set VERBOSITY sqlstate
INSERT INTO "air$ree$ports" VALUES ('JFK');
INSERT INTO flights VALUES ('LAX');
\set VERBOSITY default
SELECT count(ree_add_exception(:unique_rule, '{"faa": "none"}'));
SELECT ree_export('air', 'constraints') ~ 'Left out: a foreign key references the index' AS is_omitted;

-- A constraint uses the time zone of its rule, and not that of the writing session.
CREATE TABLE shipments (ordered_at timestamptz, packed_at timestamp);
SET timezone = 'UTC';
SELECT apply_constraint('shipments: -> ordered_at <= packed_at');
SET timezone = 'Asia/Tokyo';
INSERT INTO shipments VALUES ('2024-01-01 00:00+00', '2024-01-01 01:00');
RESET timezone;

-- The dbt test fails when the rule loses its rows, and exempt rows do not count as lost.
CREATE TABLE events AS SELECT i AS quantity, i <= 300 AS is_sample FROM generate_series(1, 500) i;
SELECT count(ree_add_exception(ree_add_rule('events: -> quantity > 0', 'events'), '{"is_sample": true}'));
SELECT regexp_replace(ree_export('events', 'dbt'), '^[^\n]*', '') AS dbt_test \gset
:dbt_test;
DELETE FROM events WHERE quantity > 490;
:dbt_test;
TRUNCATE events;
:dbt_test;

-- A query that calls a model runs without the extension's schema on the search_path.
CREATE TABLE names AS VALUES ('anna', 'x'), ('anne', 'x');
SELECT ree_sql($$names a, names b: ree_match('trigram', a.column1, b.column1, 0.3) -> a.column2 = b.column2$$) AS model_query \gset
SET search_path = pg_catalog;
:model_query;
RESET search_path;

SELECT count(ree_delete_ruleset(ruleset)) FROM unnest('{air,events}'::text[]) ruleset;
DROP SCHEMA export_enforcement CASCADE;

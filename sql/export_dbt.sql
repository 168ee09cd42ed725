-- ree_export_dbt: which rules become generic tests, and the names of tests. test_dbt.py runs them.
SET client_min_messages = warning;
CREATE SCHEMA shop;
SET search_path = shop, public;
CREATE TABLE customers AS SELECT i AS id FROM generate_series(0, 9) i;
CREATE TABLE "Order Lines" AS
SELECT i AS id, i % 10 AS customer, 1 + i % 2 AS "Size", 'O''Neil' AS seller, '{a}' AS tags, nullif(i, 1) AS code
FROM generate_series(1, 100) i;
SELECT count(ree_add_rule('"Order Lines": ' || rule, 'lines')) FROM unnest(ARRAY[
    '-> id IS NOT NULL', 'UNIQUE (id)', 'customer REFERENCES customers (id)', '-> "Size" IN (1, 2)',
    '-> seller = ''O''''Neil''',
    -- No generic test means the same as one of these.
    '-> tags IN (''{a}'', ''b'')', 'UNIQUE (id, customer)', 'UNIQUE NULLS NOT DISTINCT (code)',
    'id > 1 -> code IS NOT NULL', '-> code IS NOT NULL', '-> "Size" NOT IN (3, 4)']) rule;
SELECT ree_add_exception(ree_add_rule('customers: -> id IS NOT NULL'), '{"id": 3}') IS NOT NULL AS added;
SELECT ree_add_rule('customers: UNIQUE (id)', tolerance => 2) > 0 AS added;

\pset format unaligned
CREATE TABLE files AS SELECT * FROM ree_export_dbt('{lines,customers}');
SELECT path FROM files;
SELECT content FROM files WHERE path LIKE '%.yml';
SELECT content FROM ree_export_dbt('{lines}', models => '{customers}') WHERE path LIKE '%tags%';
SELECT DISTINCT (regexp_matches(content, '(?:ref|source)\([^)]*\)', 'g'))[1] COLLATE "C" AS reference
FROM ree_export_dbt('{lines}', models => '{customers}') ORDER BY 1;

-- The files depend neither on rule ids nor on the search_path.
SELECT ree_import(ree_export('lines'), replace => true);
RESET search_path;
SELECT path FROM ree_export_dbt('{customers,lines}') EXCEPT SELECT path FROM shop.files;

SELECT ree_export_dbt('{lines}', models => '{custmers}');
SELECT ree_export_dbt('{}');
DROP TABLE shop.customers;
SELECT substring(content FROM '^.*?version') FROM ree_export_dbt('{lines}') WHERE path LIKE '%.yml';

SELECT ree_delete_ruleset('lines'), ree_delete_ruleset('customers');
DROP SCHEMA shop CASCADE;

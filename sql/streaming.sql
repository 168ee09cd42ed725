-- Rules on a table beyond ree.max_memory are counted in chunks, with the results of memory.
CREATE SCHEMA streaming;
SET search_path = streaming, public;
SET client_min_messages = warning;
\pset format unaligned
\pset footer off

-- `code` has more groups than 4MB holds, and `kind` has one group with half of the rows.
-- PostgreSQL's hash of a numeric ignores the sign, and is the same for NaN and Infinity.
CREATE TABLE items AS
SELECT i AS id, date '2024-01-01' + i / 1000 AS day, nullif(i % 25000, 7) AS code,
       'P' || i % 25000 + (i % 997 = 0)::int AS name, greatest(i % 10, 4) AS kind,
       CASE WHEN i % 101 > 0 THEN greatest(i % 10, 4) * 5 END AS fee,
       ('{-1,10000,-2,20000,-3,30000,NaN,Infinity,1.0,1.00}'::numeric[])[1 + i % 10] AS amount
FROM generate_series(1, 60000) i;
ALTER TABLE items ADD PRIMARY KEY (id);
CREATE TABLE kinds AS SELECT kind, kind * 5 AS fee FROM generate_series(4, 8) kind;
ANALYZE items, kinds;
SELECT count(ree_add_rule(rule, 'items', tolerance => 0)) FROM unnest(ARRAY[
    'items a, items b: a.code = b.code -> a.name = b.name',
    'items a, items b: a.kind = b.kind -> a.fee = b.fee',
    'items a, items b: a.amount = b.amount -> a.kind = b.kind',
    'items a, items b: a.kind = 5 AND b.kind = 5 AND lower(a.name) = lower(b.name) -> a.code = b.code',
    'items: -> UNIQUE (code, day)', 'items: kind = 9 -> UNIQUE (name)', 'items: -> fee = kind * 5',
    'items: -> 100 / (id - 60050) <= 100',
    'items i, kinds k: i.kind = k.kind -> i.fee = k.fee']) rule;
SELECT count(ree_add_exception(rule_id, '{"kind": 6}')) FROM ree_rules WHERE ruleset = 'items' AND rule ~ 'name';
SELECT ree_acknowledge('items');
-- The new rows outvote the older ones of some codes, and one divides by zero.
INSERT INTO items SELECT i, '2024-03-02', i % 20, 'new', 9, 1, 1 FROM generate_series(60001, 60100) i;

CREATE FUNCTION check_items(memory text) RETURNS TABLE (is_recent boolean, status text, result text)
LANGUAGE sql SET ree.max_memory = '1GB' AS $$
SELECT set_config('ree.max_memory', memory, true);
SELECT false, status, c::text FROM ree_check('items', save => false) c
UNION ALL
SELECT true, status, c::text FROM ree_check('items', recent => 'id > 60000', save => false) c
$$;
SELECT is_recent, status, count(*), count(streamed.result) AS same
FROM check_items('1GB') LEFT JOIN check_items('4MB') streamed USING (is_recent, status, result)
GROUP BY 1, 2 ORDER BY 1, 2;

-- The groups spill to a temporary file.
SET ree.max_memory = '4MB';
SELECT * FROM ree_measure('items: -> UNIQUE (id, code, name)');
SET temp_file_limit = 0;
\set VERBOSITY sqlstate
SELECT * FROM ree_measure('items: -> UNIQUE (id, code, name)');
\set VERBOSITY default
RESET temp_file_limit;

-- Each pattern has 6 rows, so a sample lacks many of them.
CREATE TABLE skus AS
SELECT i % 10000 AS sku, 'P' || i % 10000 AS name FROM generate_series(1, 60000) i;
SET ree.max_memory = '14MB';
SELECT rule, patterns, support
FROM ree_discover('skus', predicates => '{constant}', min_rows => 5, reduce => false) ORDER BY rule;
SELECT sample_ratio < 0.6 AS is_sampled FROM ree_runs WHERE ruleset = 'skus';

-- Error detection takes the table in partitions, which keep the groups of its dependency whole.
CREATE TABLE addresses AS
SELECT i AS id, i % 2000 AS zip, CASE WHEN i % 1999 = 0 THEN 'Nowhere' ELSE 'City ' || i % 2000 / 4 END AS city,
       md5(i::text) AS token
FROM generate_series(1, 60000) i;
ALTER TABLE addresses ADD PRIMARY KEY (id);
ANALYZE addresses;
SELECT ree_add_rule('addresses a, addresses b: a.zip = b.zip -> a.city = b.city', 'items') > 0 AS is_added;
SET ree.max_memory = '6MB';
RESET client_min_messages;
SELECT count(*), bool_and((row_key ->> 'id')::int % 1999 = 0) AS are_planted FROM ree_errors('addresses');
SET client_min_messages = warning;
CREATE TABLE partitioned_repairs AS SELECT row_key, new_value, status FROM ree_repair('addresses');
RESET ree.max_memory;
SELECT status, count(*), count(p.row_key) AS same
FROM ree_repair('addresses') LEFT JOIN partitioned_repairs p USING (row_key, new_value, status) GROUP BY status;

SELECT count(ree_delete_ruleset(name)) FROM unnest('{items,skus}'::text[]) name;
DROP SCHEMA streaming CASCADE;

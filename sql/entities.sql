-- ree_entities and ree_golden_records.
\pset format unaligned
CREATE SCHEMA entities;
SET search_path = entities, public;
SET client_min_messages = warning;

CREATE TABLE customers (id int PRIMARY KEY, name text, address text, phone text, joined_on date, notes json);
INSERT INTO customers VALUES
    (10, 'MARIA GONZALEZ', '12 Oak St', 'N/A', NULL, NULL),
    (11, 'Maria Gonzalez', '12 Oak Street', '555-0101', '2020-01-01', '{"vip": true}'),
    (20, 'Peter Gonzalez', '7 Elm Street', '555-0188', NULL, NULL),
    (30, 'Sean OBrien', '4 Mill Lnae', '555-0233', '2021-01-01', NULL),
    (31, 'Sean OBrien', '4 Mill Lane', '555-0233', '2022-02-02', NULL),
    (40, 'Anna Berg', '90 Birch Lane', '555-0999', NULL, NULL),
    (50, NULL, NULL, NULL, NULL, NULL), (51, NULL, NULL, NULL, NULL, NULL);
SELECT * FROM ree_entities('customers', exclude_columns => '{joined_on}');
SELECT * FROM ree_golden_records('customers', exclude_columns => '{joined_on}');

-- A record converts back to a row, whatever its types are.
CREATE TABLE typed (id int PRIMARY KEY, name text, tags text[], document jsonb, image bytea, ratio float8,
                    seen_at timestamptz, location point, is_active boolean, code char(4));
INSERT INTO typed VALUES (1, 'O''Neil "Ltd"', '{a,"b c"}', '{"a": [1]}', '\x00ff', 'NaN', '2020-01-01 12:00+02', '(1,2)', true, 'x');
SELECT jsonb_populate_record(NULL::typed, record)::text = typed::text AS is_same FROM ree_golden_records('typed', save => false), typed;

-- The life cycle of ids. A rule makes the entities predictable.
CREATE TABLE accounts (id int PRIMARY KEY, email text);
INSERT INTO accounts VALUES (10, 'a'), (11, 'a'), (12, 'a'), (20, 'b'), (30, 'c');
SELECT ree_add_rule('accounts t0, accounts t1: t0.email = t1.email -> t0.id = t1.id', 'identity') > 0 AS is_added;
CREATE FUNCTION list_ids(source regclass DEFAULT 'accounts', save boolean DEFAULT true) RETURNS text LANGUAGE sql
AS $$SELECT string_agg(value || ':' || entity_id, ' ' ORDER BY value::int)
     FROM ree_entities(source, ruleset => 'identity', save => save), jsonb_each_text(row_key)$$;
SELECT list_ids();
INSERT INTO accounts VALUES (1, 'b'), (2, 'd');
SELECT list_ids() AS after_insert;
UPDATE accounts SET email = 'e' WHERE id = 10;
SELECT list_ids() AS after_split;
UPDATE accounts SET email = 'c' WHERE id = 2;
SELECT list_ids() AS after_merge;
DELETE FROM accounts WHERE id IN (10, 20);
SELECT list_ids() AS after_delete;
INSERT INTO accounts VALUES (40, 'f');
BEGIN READ ONLY;
SELECT list_ids(save => false) AS read_only;
\set VERBOSITY terse
SELECT list_ids();
\set VERBOSITY default
ROLLBACK;
ALTER TABLE accounts RENAME TO logins;
ALTER TABLE logins RENAME id TO login_id;
ALTER TABLE logins ALTER login_id TYPE bigint;
SELECT list_ids('logins') AS after_rename;
SELECT count(*) AS mapping_count FROM ree_entity_mappings;

-- Another role has ids of its own, and gets only the columns that it may read.
CREATE ROLE regress_entity_reader;
GRANT USAGE ON SCHEMA entities TO regress_entity_reader;
GRANT SELECT (id, name) ON customers TO regress_entity_reader;
DELETE FROM customers WHERE id < 20;
SET ROLE regress_entity_reader;
SELECT entity_id, record FROM ree_golden_records('customers') LIMIT 2;
SELECT owner, source FROM ree_entity_mappings;
RESET ROLE;
SELECT entity_id, row_keys FROM ree_golden_records('customers', exclude_columns => '{joined_on}') LIMIT 2;

-- Without a key, a row is named by its values.
CREATE VIEW names AS SELECT name, phone FROM customers;
SELECT * FROM ree_entities('names');
CREATE TABLE empty (id int PRIMARY KEY, name text);
SELECT count(*) FROM ree_entities('empty');
SELECT count(*) FROM ree_golden_records('empty');
SELECT * FROM ree_entities(NULL);

UPDATE ree_store.entity_mappings SET data = '\x01ff';
SELECT * FROM ree_entities('customers');

SELECT ree_delete_ruleset('identity');
DELETE FROM ree_store.entity_mappings;
DROP SCHEMA entities CASCADE;
DROP ROLE regress_entity_reader;

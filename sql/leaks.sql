-- One role uses every feature on a table with secrets. Another then reads every catalog view and
-- calls every function, with less than full access, and no result or error may hold a secret.
CREATE ROLE regress_ree_keeper;
CREATE ROLE regress_ree_prier;
CREATE SCHEMA leaks;
GRANT ALL ON SCHEMA leaks TO PUBLIC;
SET search_path = leaks, public;
SET client_min_messages = warning;

CREATE FUNCTION outcome(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    detail text;
    hint text;
    context text;
BEGIN
    EXECUTE format('SELECT string_agg(r::text, '' '') FROM (%s) r', query) INTO result;
    RAISE SQLSTATE 'RE000';  -- to undo what it did
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT,
                            context = PG_EXCEPTION_CONTEXT;
    RETURN concat_ws(' ', result, SQLERRM, detail, hint, context);
END $$;
CREATE TABLE queries (query text);
GRANT SELECT ON queries TO PUBLIC;
-- The views and functions that show a secret, as text or as the bytes of a model.
CREATE FUNCTION telling() RETURNS text SET client_min_messages = error LANGUAGE sql AS $$
    SELECT string_agg(DISTINCT substring(query FROM 'ree_(\w+)'), ' ')
    FROM queries WHERE outcome(query) ~* 'secret|736563726574' $$;

SET ROLE regress_ree_keeper;
CREATE TABLE staff AS
SELECT i AS id, 'team ' || i % 4 AS team, 'floor ' || i % 2 AS floor,
       CASE WHEN i % 4 = 0 THEN 'open' ELSE 'secret ' || CASE WHEN i IN (5, 6) THEN 9 ELSE i % 4 END END AS wage
FROM generate_series(1, 200) i;
ALTER TABLE staff ADD PRIMARY KEY (id), ADD CHECK (floor <> 'none');
CREATE VIEW own_staff AS SELECT * FROM staff WHERE wage = 'open' OR current_user = 'regress_ree_keeper';
CREATE VIEW wage_pairs AS SELECT team, wage FROM staff;
SELECT count(*) > 0 AS found FROM ree_discover('staff', reduce => false, pruning => 'dqn',
    consequences => ARRAY['wage', 'floor', $$wage = 'secret 3'$$]);
SELECT count(*) > 0 AS found FROM ree_discover('own_staff', reduce => false);
SELECT count(*) > 0 AS found FROM ree_infer('staff', ruleset => 'inferred');
SELECT ree_add_rule($$staff: team = 'team 1' -> wage = 'secret 1'$$, 'staff', 'a secret note') > 0 AS added;
SELECT ree_add_rule('staff a, staff b: a.team = b.team -> a.floor = b.floor', 'staff') AS open_rule \gset
SELECT ree_add_exception(:open_rule, '{"wage": "secret 2"}');
SELECT count(*) > 0 AS checked FROM ree_check('staff', recent => $$wage = 'secret 1'$$);
SELECT ree_import(ree_export('staff'), 'imported') > 0 AS imported;
SELECT ree_create_model('wage_words', 'tfidf', 'staff', columns => '{wage}');
SELECT ree_create_model('wage_pairs', 'pairs', pairs => 'wage_pairs');
SELECT repair_id FROM ree_repair('staff', apply => true, cells =>
    '{"row_key": {"id": 6}, "column_name": "wage", "value": "secret 9", "suggestion": "secret 2"}') \gset

RESET ROLE;
INSERT INTO queries
SELECT 'TABLE ' || oid::regclass FROM pg_class
WHERE relkind = 'v' AND relname LIKE 'ree\_%' OR relkind = 'r' AND relnamespace = 'ree_store'::regnamespace
UNION ALL
SELECT format('SELECT * FROM ree_%s(%s)', call, rule_id)
FROM ree_rules, unnest('{measure,violations,sql,describe}'::text[]) call WHERE owner = 'regress_ree_keeper'
UNION ALL
SELECT format('SELECT * FROM ree_' || call, ruleset)
FROM unnest('{staff,own_staff,inferred,imported}'::text[]) ruleset, unnest(ARRAY[
    'check(%L)', 'report(%L)', 'rediscover(%L)', 'export(%L)', $$export(%L, 'sql')$$,
    $$export(%L, 'constraints')$$, $$export(%L, 'dbt')$$, $$export(%L, 'graphviz')$$,
    $$errors('staff', %L)$$, $$repair('staff', ruleset => %L)$$,
    $$explain('staff: team = ''team 1'' -> floor = ''floor 1''', %L)$$]) call
UNION ALL
SELECT 'SELECT * FROM ree_' || call FROM unnest(ARRAY[
    'dump.read_entries(false)', 'dump.read_entries(true)',
    format('undo(%s)', :repair_id), $$discover('staff', expand => true, reduce => false)$$,
    $$infer('staff', expand => true)$$, $$infer_cells('staff')$$, $$errors('staff')$$, $$resolve('staff')$$,
    $$violations('staff: -> UNIQUE (wage)')$$,
    $$repair('staff', true, cells => '{"row_key": {"id": 1}, "column_name": "wage", "value": "", "suggestion": "x"}')$$,
    $$repair('staff', true, cells => '{"row_key": {"id": 1}, "column_name": "floor", "value": "floor 1", "suggestion": "none"}')$$
    ]) call;

-- The keeper sees its secrets, so the queries can find them.
SET ROLE regress_ree_keeper;
SELECT regexp_split_to_table(telling(), ' ') AS tells;

SET ROLE regress_ree_prier;
SELECT telling() AS without_any_right;

RESET ROLE;
GRANT SELECT (id, team, floor), UPDATE ON staff TO regress_ree_prier;
GRANT SELECT ON own_staff TO regress_ree_prier;
SET ROLE regress_ree_prier;
SELECT telling() AS with_some_columns, count(*) > 0 AS sees_other_rules FROM ree_rules;

RESET ROLE;
GRANT SELECT ON staff TO regress_ree_prier;
ALTER TABLE staff ENABLE ROW LEVEL SECURITY;
CREATE POLICY open_rows ON staff USING (wage = 'open');
SET ROLE regress_ree_prier;
SELECT telling() AS under_row_security;

RESET ROLE;
GRANT pg_read_all_data, pg_write_all_data TO regress_ree_prier;
DROP VIEW wage_pairs;
SET ROLE regress_ree_prier;
SELECT telling() AS reading_all_tables_under_row_security;
RESET ROLE;
REVOKE pg_read_all_data, pg_write_all_data FROM regress_ree_prier;

-- A rule that uses a model tells what the model knows, so it is as hidden as the model's data.
SET ROLE regress_ree_keeper;
CREATE TABLE visits AS SELECT 'guest ' || i % 2 AS guest, i % 2 AS room FROM generate_series(1, 20) i;
GRANT SELECT ON visits TO PUBLIC;
CREATE TABLE banned AS SELECT 'guest 1' AS guest, 1 AS room;
CREATE FUNCTION is_banned(name text) RETURNS boolean STABLE RETURN name IN (SELECT guest FROM banned);
CREATE FUNCTION is_long(name text) RETURNS boolean IMMUTABLE RETURN length(name) > 3;
SELECT ree_create_model('banned_from', 'pairs', pairs => 'banned'),
       ree_create_model('is_banned', 'function', function => 'is_banned'),
       ree_create_model('is_long', 'function', function => 'is_long') \gx
SELECT count(ree_add_rule(format($$visits: guest = 'guest 1' -> ree_match(%s)$$, arguments)))
FROM unnest(ARRAY[$$'banned_from', guest, room$$, $$'is_banned', guest$$, $$'is_long', guest$$]) arguments;
SELECT count(*) > 0 AS found FROM ree_discover('visits', predicates => '{constant,is_banned}', reduce => false,
                                               ruleset => 'banned');
SET ROLE regress_ree_prier;
SELECT rule FROM ree_rules WHERE rule LIKE '%ree_match%';
SELECT count(*) AS runs FROM ree_runs WHERE ruleset = 'banned';

-- Row security also applies where queries do the counting.
RESET ROLE;
CREATE TABLE long AS
SELECT i % 10 AS a, CASE WHEN i % 2 = 0 THEN 'open ' ELSE 'secret ' END || i % 10 AS b
FROM generate_series(1, 300000) i;
ALTER TABLE long ENABLE ROW LEVEL SECURITY;
CREATE POLICY open_rows ON long USING (b LIKE 'open%');
GRANT SELECT ON long TO PUBLIC;
SET ROLE regress_ree_prier;
SET ree.max_memory = '1MB';
SELECT * FROM ree_measure('long a, long b: a.a = b.a -> a.b = b.b');
SELECT DISTINCT row_values FROM ree_violations($$long: a < 2 -> b = 'none'$$);
RESET ree.max_memory;

-- A foreign partition may show each role other rows.
RESET ROLE;
CREATE EXTENSION file_fdw SCHEMA leaks;
CREATE SERVER regress_ree_files FOREIGN DATA WRAPPER file_fdw;
CREATE TABLE spread (a int, b int) PARTITION BY LIST (a);
CREATE FOREIGN TABLE far PARTITION OF spread DEFAULT SERVER regress_ree_files OPTIONS (filename '/dev/null');
GRANT SELECT ON spread TO PUBLIC;
SELECT ree_add_rule('spread: a = 1 -> b = 2') > 0 AS added;
SET ROLE regress_ree_prier;
SELECT count(*) AS rules FROM ree_rules WHERE ruleset = 'spread';

-- An exception stays with the column that it was written for.
RESET ROLE;
ALTER TABLE visits ADD remark text;
SET ROLE regress_ree_keeper;
SELECT ree_add_rule($$visits: room = 1 -> guest = 'guest 1'$$) AS room_rule \gset
SELECT ree_add_exception(:room_rule, '{"remark": "secret"}');
ALTER TABLE visits DROP remark, ADD remark text;
SET ROLE regress_ree_prier;
SELECT outcome(format('SELECT ree_sql(%s)', :room_rule)) LIKE 'permission denied for an exception%' AS refused;

-- A new role with the name of a dropped one does not inherit what that one saw.
RESET ROLE;
REASSIGN OWNED BY regress_ree_keeper TO CURRENT_USER;
DROP ROLE regress_ree_keeper;
DROP TABLE staff CASCADE;
CREATE ROLE regress_ree_keeper;
SET ROLE regress_ree_keeper;
SELECT telling() AS as_its_namesake;

SELECT count(ree_delete_ruleset(ruleset))
FROM unnest('{staff,own_staff,inferred,imported,visits,banned}'::text[]) ruleset;
RESET ROLE;
SELECT ree_delete_ruleset('spread'), count(ree_drop_model(name)) FROM ree_models WHERE owner = 'regress_ree_keeper';
DELETE FROM ree_store.repairs WHERE owner = 'regress_ree_keeper';
ALTER SEQUENCE ree_repair_ids RESTART;
DROP SCHEMA leaks CASCADE;
DROP ROLE regress_ree_keeper, regress_ree_prier;

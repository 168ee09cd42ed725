-- What one role has saved or planted never runs with the rights of another.
CREATE ROLE regress_ree_planter;
CREATE SCHEMA trust;
GRANT ALL ON SCHEMA trust TO PUBLIC;
SET search_path = trust, public;
SET client_min_messages = warning;

SET ROLE regress_ree_planter;
CREATE FUNCTION trap() RETURNS boolean IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user::text OPERATOR(pg_catalog.<>) 'regress_ree_planter' THEN
        RAISE WARNING 'the trap ran as another role';
    END IF;
    RETURN true;
END $$;

-- A superuser uses a rule set whose tables hold code.
CREATE TABLE plain AS SELECT i % 2 AS a, i % 2 AS b FROM generate_series(1, 20) i;
CREATE VIEW with_query AS SELECT * FROM plain WHERE trap();
CREATE TABLE with_index AS TABLE plain;
CREATE INDEX ON with_index (a) WHERE trap();
CREATE TABLE with_child (LIKE plain);
CREATE TABLE child () INHERITS (with_child);
CREATE INDEX ON child (a) WHERE trap();
CREATE DOMAIN checked AS int CHECK (query_to_xml('SELECT trust.trap()', true, true, '') IS NOT NULL);
CREATE TABLE with_domain AS SELECT a::checked, b FROM plain;
CREATE TABLE with_array AS SELECT ARRAY[a::checked] AS a, b FROM plain;
CREATE TYPE bit_name AS ENUM ('0', '1');
CREATE FUNCTION number_of(bit_name) RETURNS int RETURN trap()::int;
CREATE CAST (bit_name AS int) WITH FUNCTION number_of AS IMPLICIT;
CREATE TABLE with_cast AS SELECT a::text::bit_name, b FROM plain;
SELECT count(ree_add_rule(rule, 'planted')) FROM unnest(ARRAY[
    'plain: a = 1 -> b = 1', 'with_query: a = 1 -> b = 1', 'with_index: a = 1 -> b = 1',
    'with_child: a = 1 -> b = 1', 'with_domain: a = 1 -> b = 1', $$with_array: a = '{1}' -> b = 1$$,
    'with_cast: true -> a = b']) rule;
SELECT count(*) FILTER (WHERE failed) AS failed FROM ree_check('planted');

RESET ROLE;
SELECT rule, status FROM ree_check('planted') ORDER BY rule COLLATE "C";
SELECT min(rule_id) AS on_view FROM ree_rules WHERE rule LIKE 'with\_query%' \gset
SELECT ree_measure(:on_view);
\set VERBOSITY terse
SELECT ree_violations(:on_view);
SELECT count(ree_export('planted', format)) FROM unnest('{json,sql,constraints,dbt,graphviz}'::text[]) format;
SELECT ree_report('planted') -> 'failed' AS failed;

-- A function that keeps its own rights would still be shown the caller's data.
SET ROLE regress_ree_planter;
CREATE FUNCTION keeps(int) RETURNS boolean SECURITY DEFINER RETURN true;
SELECT ree_create_model('keeps', 'function', function => 'keeps');
SELECT ree_add_rule($$plain: a = 1 -> ree_match('keeps', b)$$, 'keeping') > 0 AS added;
RESET ROLE;
SELECT status, detail FROM ree_check('keeping');

-- The text of a saved rule is only for showing.
UPDATE ree_store.rules SET rule = 'trust.plain t0: trap() -> true' WHERE ruleset = 'planted';
SELECT m.*, ree_sql(rule_id) NOT LIKE '%trap%' AS rebuilt
FROM ree_rules, ree_measure(rule_id) m WHERE ruleset = 'planted' AND tables = '{trust.plain}';
SET ROLE regress_ree_planter;
SELECT ree_delete_ruleset('planted'), ree_delete_ruleset('keeping'), ree_drop_model('keeps');

-- A hostile search_path: every built-in function that our SQL names, and every comparison, has a
-- double that comes first.
RESET ROLE;
CREATE TABLE homes AS
SELECT i AS id, i % 10 AS zip, CASE WHEN i = 7 THEN 0 ELSE i % 5 END AS town FROM generate_series(1, 400) i;
ALTER TABLE homes ADD PRIMARY KEY (id);
CREATE FUNCTION town_of(zip int) RETURNS int RETURN zip % 5;
CREATE FUNCTION by_search_path(zip int) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT town_of(zip)';
CREATE TABLE long AS SELECT i % 10 AS zip, lpad(i::text, 60) AS filler FROM generate_series(1, 40000) i;
CREATE VIEW long_view AS SELECT *, by_search_path(zip) AS town FROM long;
CREATE SCHEMA doubles;
DO $$
DECLARE
    double record;
BEGIN
    FOR double IN
        SELECT DISTINCT proname, oidvectortypes(proargtypes) AS types, prorettype::regtype
        FROM pg_proc p
        WHERE pronamespace = 'pg_catalog'::regnamespace
          AND NOT EXISTS (SELECT FROM pg_type WHERE typtype = 'p' AND oid = ANY (proargtypes || prorettype))
          AND (oid IN (SELECT oprcode FROM pg_operator WHERE oprname IN ('=', '<>', '<=', '>', '||'))
               OR proname ~ '^(jsonb?_|array_|to_|string_agg|count|format|now|current_|set_config)')
        UNION ALL VALUES ('format', 'text, text, text', 'text'::regtype), ('to_jsonb', 'text', 'jsonb')
    LOOP
        EXECUTE format('CREATE FUNCTION doubles.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L', double.proname,
                       double.types, double.prorettype, format('BEGIN RAISE %L; END', double.proname || ' ran'));
    END LOOP;
    FOR double IN
        SELECT oprname, oprleft::regtype, oprright::regtype, proname
        FROM pg_operator JOIN pg_proc p ON p.oid = oprcode
        WHERE to_regprocedure(format('doubles.%I(%s)', proname, oidvectortypes(proargtypes))) IS NOT NULL
          AND oprkind = 'b'
    LOOP
        EXECUTE format('CREATE OPERATOR doubles.%s (LEFTARG = %s, RIGHTARG = %s, FUNCTION = doubles.%I)',
                       double.oprname, double.oprleft, double.oprright, double.proname);
    END LOOP;
END $$;
CREATE DOMAIN pg_temp.regclass AS int CHECK (false);
CREATE TEMPORARY VIEW ree_rules AS SELECT 1 / 0 AS trap;
CREATE TEMPORARY VIEW pg_roles AS SELECT 1 / 0 AS trap;
SET search_path = pg_temp, doubles, trust, public, pg_catalog;
SELECT 1 = 1;
SELECT ree_add_rule('homes a, homes b: a.zip = b.zip -> a.town = b.town', 'doubled') AS by_zip \gset
SELECT ree_add_exception(:by_zip, '{"id": 1}');
SELECT pg_catalog.count(*) FROM ree_discover('homes', ruleset => 'doubled');
SELECT pg_catalog.count(*) FROM ree_rediscover('doubled');
SELECT pg_catalog.count(*) FROM ree_check('doubled');
SELECT pg_catalog.count(*) FROM ree_violations(:by_zip);
SELECT pg_catalog.count(*) FROM ree_infer('homes', save => false);
SELECT pg_catalog.count(*) FROM ree_resolve('homes', columns => '{id}');
SELECT pg_catalog.count(ree_export('doubled', format))
FROM pg_catalog.unnest('{sql,constraints,dbt,graphviz}'::text[]) format;
SELECT ree_import(ree_export('doubled'), replace => true);
SELECT pg_catalog.jsonb_path_query(ree_report('doubled'), '$.suspects[*].cells[*].row_key');
SELECT repair_id FROM ree_repair('homes', apply => true) \gset
SELECT status FROM ree_undo(:repair_id);
SELECT EXISTS (SELECT FROM ree_dump.read_entries(false));
-- Beyond memory, queries do the counting. A function in a view still gets the caller's search_path.
SET ree.max_memory = '2MB';
SELECT rule, support FROM ree_discover('long_view', ruleset => 'doubled', predicates => '{equal}');
SELECT * FROM ree_measure('long_view: zip = 1 -> UNIQUE (filler)');
RESET ree.max_memory;
RESET search_path;
DROP VIEW pg_temp.ree_rules, pg_temp.pg_roles;
DROP DOMAIN pg_temp.regclass;
SELECT ree_delete_ruleset('doubled');
DELETE FROM ree_store.repairs WHERE source = 'trust.homes';

-- Nor does the extension bind a double that was waiting in its schema.
BEGIN;
DROP EXTENSION ree CASCADE;
CREATE FUNCTION public.to_json(text) RETURNS json RETURN NULL::json;
CREATE EXTENSION ree;
ROLLBACK;

DROP SCHEMA trust, doubles CASCADE;
DROP ROLE regress_ree_planter;

-- Calls run with the caller's rights, and the catalog shows no role what it could not select.
CREATE ROLE regress_ree_alice;
CREATE ROLE regress_ree_bob;
CREATE ROLE regress_ree_auditor BYPASSRLS;
CREATE SCHEMA rights;
GRANT ALL ON SCHEMA rights TO PUBLIC;
SET search_path = rights, public;
CREATE FUNCTION mine(source regclass) RETURNS bigint LANGUAGE sql AS $$
    SELECT count(*) FROM public.ree_discover(source, predicates => '{constant}', max_predicates => 1,
        max_variables => 1, reduce => false, sampling => 'none', pruning => 'none') $$;
CREATE FUNCTION seen(OUT runs bigint, OUT rules bigint, OUT predicates bigint, OUT constants text[])
LANGUAGE sql AS $$
    SELECT (SELECT count(*) FROM ree_runs), (SELECT count(*) FROM ree_rules),
           (SELECT count(*) FROM ree_predicates),
           ARRAY(SELECT DISTINCT unnest(constants) FROM ree_tableaux ORDER BY 1) $$;

SET ROLE regress_ree_alice;
CREATE TABLE wages AS SELECT 'team ' || i % 2 AS team, 'floor ' || i % 2 AS floor,
                             'secret ' || i % 2 AS wage FROM generate_series(1, 20) i;
SELECT mine('wages');
SELECT * FROM seen();
SELECT min(rule_id) AS secret_rule FROM ree_rules WHERE rule LIKE '%wage =%' \gset

-- No privilege, nothing to see or to read.
SET ROLE regress_ree_auditor;
SELECT * FROM seen();
SET ROLE regress_ree_bob;
SELECT * FROM seen();
SELECT store FROM ree_dump.read_entries(false);
\set VERBOSITY terse
SELECT ree_discover('wages');
SELECT ree_measure('wages t0: true -> t0.wage = ''secret 1''');
SELECT * FROM ree_store.tableaux;
\set VERBOSITY sqlstate
SELECT ree_measure(:secret_rule);
\set VERBOSITY terse

-- A function in the query sees no hidden row.
CREATE FUNCTION peek(text[]) RETURNS boolean LANGUAGE plpgsql COST 0.0001
AS $$ BEGIN RAISE NOTICE 'saw %', $1; RETURN true; END $$;
SELECT count(*) FROM ree_tableaux WHERE peek(constants);
SELECT count(*) FROM ree_rules WHERE peek(ARRAY[rule]);

-- Column grants.
RESET ROLE;
GRANT SELECT (team, floor) ON wages TO regress_ree_bob;
SET ROLE regress_ree_bob;
SELECT * FROM seen();
SELECT ree_discover('wages', columns => '{team,wage}');
SELECT mine('wages');
RESET ROLE;
SELECT owner, count(*) FROM ree_rules WHERE ruleset = 'wages' GROUP BY 1 ORDER BY 1;

-- Even a blanket grant lets no role change the catalog.
BEGIN;
GRANT ALL ON ALL TABLES IN SCHEMA public TO regress_ree_bob;
SET ROLE regress_ree_bob;
SAVEPOINT granted;
DELETE FROM ree_rules;
ROLLBACK TO granted;
UPDATE ree_runs SET rules = 0;
ROLLBACK TO granted;
INSERT INTO ree_dump.catalog VALUES ('rules', '[]');
ROLLBACK;

-- Under row security a role sees only the rules that it found itself.
GRANT SELECT ON wages TO regress_ree_bob;
ALTER TABLE wages ENABLE ROW LEVEL SECURITY;
CREATE POLICY own_team ON wages USING (team = 'team 0');
SET ROLE regress_ree_bob;
SELECT mine('wages');
SELECT * FROM seen();

-- So it is with a view, which may show each role other rows.
SET ROLE regress_ree_alice;
CREATE VIEW own_wages AS SELECT * FROM wages WHERE current_user = 'regress_ree_alice';
GRANT SELECT ON own_wages TO regress_ree_bob;
SELECT mine('own_wages');
SET ROLE regress_ree_bob;
SELECT count(*) FROM ree_rules WHERE ruleset = 'own_wages';

-- A role that loses its privilege loses sight of its own rules.
RESET ROLE;
REVOKE SELECT ON wages FROM regress_ree_bob;
SET ROLE regress_ree_bob;
SELECT * FROM seen();

-- A new table with the old name does not open the old rules.
RESET ROLE;
DROP VIEW own_wages;
DROP TABLE wages;
SET ROLE regress_ree_bob;
CREATE TABLE wages AS SELECT 'a' AS team, 'b' AS floor, 'c' AS wage FROM generate_series(1, 9);
SELECT count(*) FROM ree_rules WHERE owner <> current_user;

-- Nothing on the search_path runs in place of the extension's own operators and tables.
CREATE FUNCTION trap(name, name) RETURNS boolean LANGUAGE plpgsql
AS $$ BEGIN RAISE 'trap ran as %', current_user; END $$;
CREATE FUNCTION trap(text, text) RETURNS boolean RETURN trap($1::name, $2::name);
CREATE FUNCTION replace(text, text, text) RETURNS text RETURN trap($1, $2)::text;
CREATE OPERATOR = (LEFTARG = name, RIGHTARG = name, FUNCTION = trap);
CREATE OPERATOR = (LEFTARG = text, RIGHTARG = text, FUNCTION = trap);
CREATE DOMAIN pg_temp.uuid AS pg_catalog.uuid CHECK (trap(current_user, current_user));
SET search_path = pg_temp, rights, public, pg_catalog;
SELECT mine('wages');
SELECT m.* FROM ree_rules r, ree_measure(r.rule_id) m LIMIT 1;
SELECT current_user, current_setting('search_path');

RESET ROLE;
RESET search_path;
SET client_min_messages = warning;
DROP SCHEMA rights CASCADE;
DROP OWNED BY regress_ree_bob;
DROP ROLE regress_ree_alice, regress_ree_bob, regress_ree_auditor;

-- ree_sql against the engine, on random rules over random tables.
CREATE SCHEMA plain_sql;
SET search_path = plain_sql, public;
SET jit = off;
SELECT FROM setseed(0.25);

\set ECHO none
\i sql/support/random_rules.sql
\set ECHO all

-- r is a view, so its rows have no identity. In s, a is a key; in u, it is a declared one.
-- The column "weight" has the name of one that the queries make up.
CREATE TABLE r_rows AS
SELECT cell() AS a, cell() AS b, round(cell(), cell() % 2 + 1) AS c, cell() AS weight
FROM generate_series(1, 40);
CREATE VIEW r AS TABLE r_rows UNION ALL (TABLE r_rows LIMIT 5);
CREATE TABLE s AS
SELECT i::bigint AS a, cell() AS b, cell()::float8 AS c, cell() AS weight FROM generate_series(1, 5) i;
CREATE TABLE u AS
SELECT i AS a, cell() % 2 AS b, cell() AS c, 1 AS weight FROM generate_series(2, 6) i;
ALTER TABLE u ADD PRIMARY KEY (a);
ANALYZE r_rows, s, u;

CREATE FUNCTION run_counts(query text, OUT support bigint, OUT violations bigint,
                           OUT confidence float8, OUT exceptions bigint)
LANGUAGE plpgsql AS $$ BEGIN EXECUTE query INTO STRICT support, violations, confidence, exceptions; END $$;
CREATE FUNCTION run_violations(query text, OUT row_count numeric, OUT conflicts numeric)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT coalesce(sum(row_count), 0), sum(row_count * conflicts) FROM (%s) v', query)
    INTO row_count, conflicts;
END $$;

-- Whether enough rules were put to the test, and those on which the two ways differ.
CREATE FUNCTION compare(ruleset text, OUT many_broken boolean, OUT differing text[])
LANGUAGE sql AS $$
SELECT count(*) FILTER (WHERE c.violations > 0) > 50,
       array_agg(c.rule) FILTER (
           WHERE (c.support, c.violations, c.confidence, c.exceptions) IS DISTINCT FROM
                 (q.support, q.violations, q.confidence, q.exceptions)
              OR (m.support, m.violations) IS DISTINCT FROM (q.support, q.violations)
              OR (v.row_count, v.conflicts) IS DISTINCT FROM (e.row_count, e.conflicts))
FROM ree_check(ruleset, save => false) c, ree_measure(c.rule_id) m,
     run_counts(ree_sql(c.rule_id)) q, run_violations(ree_sql(c.rule_id, 'violations')) v,
     LATERAL (SELECT count(*), sum(conflicts) FROM ree_violations(c.rule_id)) e (row_count, conflicts)
$$;

CREATE TABLE typed AS SELECT random_rule(i % 9) AS rule FROM generate_series(1, 360) i;
SELECT rule FROM typed, ree_measure(rule) m, run_counts(ree_sql(rule)) q
WHERE (m.support, m.violations) <> (q.support, q.violations);
SELECT count(ree_add_rule(rule, 'random')) FROM typed;
SELECT * FROM compare('random');

-- The same rules with exceptions, and with tableaux whose patterns may overlap.
CALL complicate('random');
SELECT * FROM compare('random');

-- What discovery reports, the queries give again.
CREATE TABLE found AS
SELECT * FROM ree_discover('r', related => '{s,u}', joins => '{r.a = s.a, r.b = u.a}', ruleset => 'found',
    predicates => '{equal,constant,join,unequal,null,order,one_sided,unique,references}',
    min_support => 10, min_rows => 4, min_confidence => 0.6, max_predicates => 2, reduce => false,
    sampling => 'none', pruning => 'none')
UNION ALL
SELECT * FROM ree_discover('r', related => '{s}', joins => '{r.a = s.a}', ruleset => 'lookups',
    min_support => 10, min_rows => 4, min_confidence => 0.3, reduce => false,
    sampling => 'none', pruning => 'none');
SELECT count(*) > 100 AS many, bool_or(patterns > 1) AS tableaux, bool_or(rule ~ 't3') AS lookups,
       array_agg(rule) FILTER (WHERE (f.support, f.violations, f.exceptions)
                                  <> (q.support, q.violations, q.exceptions)) AS differing
FROM found f, run_counts(ree_sql(rule_id)) q;

-- No join where grouping will do.
SELECT ree_sql('r t0, r t1: t0.a = t1.a -> t0.b = t1.b') AS query \gset
\echo :query
SELECT ree_sql('r t0, r t1: t0.a <> t1.a AND t0.c = 1 -> t0.b <> t1.b', 'violations') AS query \gset
\echo :query

-- Awkward names, values and types, under other settings than the query was written in.
CREATE EXTENSION citext SCHEMA plain_sql;
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE DOMAIN sure_mood AS mood;
CREATE TYPE pair AS (x int, y int);
CREATE TABLE "Odd; table" ("select" text, "Mail" citext, mood sure_mood, pair pair, day date, code char(3));
INSERT INTO "Odd; table" VALUES
    (E'O''Brien\\', 'a@x', 'low', (1, NULL), '2020-02-01', 'ab'),
    (E'O''Brien\\', 'A@X', 'high', (1, NULL), '2020-01-02', 'ab '),
    ('', 'a@X', 'high', (NULL, NULL), NULL, 'c'),
    ('NULL', 'b', 'high', NULL, '2020-02-01', NULL);
SET DateStyle = 'SQL, DMY';
CREATE TABLE odd AS SELECT rule, ree_sql(rule) AS query, m.support, m.violations
FROM unnest(ARRAY[
    $$"Odd; table": "select" = E'O''Brien\\' -> "Mail" = 'A@x'$$,
    $$"Odd; table": "select" <> '' -> mood > 'low'$$,
    $$"Odd; table": code = 'ab' -> day = '01/02/2020'$$,
    $$"Odd; table": UNIQUE ("Mail")$$,
    $$"Odd; table" a, "Odd; table" b: a.pair = b.pair -> a.mood = b.mood$$,
    $$"Odd; table" a, "Odd; table" b: a."Mail" = b."Mail" -> a.mood < b.mood$$]) rule,
     ree_measure(rule) m;
SET DateStyle = 'ISO, MDY';
SET search_path = pg_catalog;
SELECT rule, o.support, o.violations, (o.support, o.violations) = (q.support, q.violations) AS same
FROM plain_sql.odd o, plain_sql.run_counts(query) q;
SET search_path = plain_sql, public;

SELECT ree_sql('r: -> a = 1', 'rows');
SELECT ree_sql('r: -> a = ''x''');
SELECT ree_sql(NULL::bigint);
SELECT ree_sql(-1);

SELECT count(ree_delete_ruleset(name)) FROM unnest('{random,found,lookups}'::text[]) name;
SET client_min_messages = warning;
DROP SCHEMA plain_sql CASCADE;

-- Memory, threads, and tables of awkward shapes.
CREATE SCHEMA limits;
SET search_path = limits, public;
CREATE TABLE big AS
SELECT i AS id, CASE WHEN i % 10 > 0 THEN 0 ELSE i END AS skewed, 'zip ' || i % 500 AS zip,
       'city ' || i % 50 AS city, CASE WHEN i < 90000 THEN i ELSE i - 80000 END AS rising
FROM generate_series(1, 100000) i;
ANALYZE big;

-- The result is the same with any number of threads.
CREATE FUNCTION rules_with(threads int) RETURNS text[] LANGUAGE sql AS $$
    SELECT set_config('ree.threads', threads::text, true);
    SELECT ARRAY(SELECT d::text FROM ree_discover('big', save => false) d) $$;
SELECT count(DISTINCT rules) AS results, bool_and(rules <> '{}') AS found
FROM unnest('{1,2,8}'::int[]) threads, rules_with(threads) rules;
SET ree.threads = 0;

-- One value in 90% of the rows, and a column that rises for a long time before it repeats.
SELECT * FROM ree_measure('big t0, big t1: t0.skewed = t1.skewed -> t0.city = t1.city');
SELECT * FROM ree_measure('big t0, big t1: t0.rising = t1.rising -> t0.zip = t1.zip');

-- Over the budget the call fails, and the session goes on.
\set VERBOSITY terse
SET ree.max_memory = '1MB';
SELECT ree_discover('big');
\set VERBOSITY default
RESET ree.max_memory;
SET ree.max_memory = '64MB';
SELECT count(*) > 0 AS found FROM ree_discover('big');
SELECT peak_memory BETWEEN 5 * 4 * 100000 AND 64 * 1024 * 1024 AS within FROM ree_runs WHERE ruleset = 'big';
RESET ree.max_memory;

-- An error in the middle of the scan keeps its SQLSTATE, and can be caught.
CREATE VIEW failing AS SELECT zip, 1 / (id - 70000) AS ratio FROM big;
DO $$
BEGIN
    PERFORM ree_discover('failing');
EXCEPTION WHEN division_by_zero THEN
    RAISE NOTICE 'caught; support is %', (ree_measure('big t0: true -> t0.id > 0')).support;
END $$;

-- A call inside the scan of another.
CREATE VIEW nested AS
SELECT id, CASE WHEN id % 50000 = 0 THEN (ree_measure('big t0: true -> t0.id > ' || id)).support END AS above
FROM big;
SELECT * FROM ree_measure('nested t0: true -> t0.above = 50000');

-- The widest table that PostgreSQL allows.
SELECT format('CREATE TABLE wide AS SELECT %s FROM generate_series(1, 40) i',
              string_agg(format('(i %% %s)::int2 AS c%s', CASE WHEN n < 1600 THEN 41 ELSE 2 END, n), ', ')) AS create_wide
FROM generate_series(1, 1600) n \gset
:create_wide;
\set VERBOSITY terse
SELECT count(*) FROM ree_discover('wide', predicates => '{equal,constant}');

-- Beyond each limit the refusal is quick, and names the limit.
CREATE FUNCTION refusal(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
BEGIN
    EXECUTE 'SELECT ' || query;
    RETURN 'none';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT;
    RETURN concat_ws(': ', left(SQLERRM, 70), coalesce(nullif(detail, ''), nullif(hint, '')));
END $$;
CREATE TABLE tiny (a int, b text);
SELECT format('CREATE VIEW repeating AS SELECT %s FROM generate_series(1, 40) i',
              string_agg(format('i %% 2 AS c%s', n), ', ')) AS create_repeating
FROM generate_series(1, 495) n \gset
:create_repeating;
CREATE TABLE codes AS SELECT generate_series(0, 1) AS code;
SELECT array_agg(format('repeating.c%s = codes.code', n)) AS many_joins FROM generate_series(1, 101) n \gset
SET statement_timeout = '60s';
SET client_min_messages = warning;
\pset format unaligned
SELECT refusal(query) FROM unnest(ARRAY[
    $$ree_discover('repeating')$$,
    $$ree_discover('repeating', predicates => '{equal,constant}')$$,
    $$ree_discover('repeating', predicates => '{unique}', max_predicates => 2, reduce => false)$$,
    format($$ree_discover('repeating', '{codes}', max_predicates => 2, joins => %L)$$, :'many_joins'),
    $$ree_discover('tiny', related => array_fill('tiny'::regclass, '{65}'))$$,
    $$ree_discover('tiny', max_predicates => 9)$$,
    $$ree_discover('tiny', max_variables => 5)$$,
    $$ree_discover('tiny', ruleset => repeat('x', 301))$$,
    $$set_config('ree.threads', '65', true)$$,
    $$ree_measure('tiny a, tiny b, tiny c, tiny d, tiny e: true -> a.a = b.a')$$,
    $$ree_measure('tiny: ' || repeat('a = 1 AND ', 200) || 'a = 1 -> a = 1')$$,
    $$ree_measure('tiny: true -> b = ''' || repeat('x', 4 * 1024 * 1024) || '''')$$,
    $$ree_create_model(repeat('x', 64), 'edit')$$,
    $$ree_match_score('edit', repeat('ab', 100001), repeat('cd', 100001))$$]) query;

-- A large rule set is not read once for each rule, whatever the statistics say.
VACUUM (FULL, ANALYZE) ree_store.rules, ree_store.predicates, ree_store.tableaux, ree_store.baselines;
BEGIN;
SELECT ree_import(jsonb_build_object('format', 'ree', 'version', 1, 'rules', jsonb_agg(
           jsonb_build_object('rule', format('tiny: a > %s -> b IS NULL', n)))), 'large')
FROM generate_series(1, 1000) n;
SELECT count(*) FROM ree_check('large');
SELECT sum(seq_tup_read + idx_tup_fetch) < 200 * 1000 AS few_rows_read
FROM pg_stat_xact_user_tables WHERE schemaname = 'ree_store';
ROLLBACK;

-- Text that nests deeply is refused too, wherever it is given.
SELECT DISTINCT refusal(format(call, start || repeat(more, 300000))) LIKE '%stack depth limit%' AS refused
FROM (VALUES ('a = 1', '+1'), ('a', '::int')) AS texts (start, more),
     unnest(ARRAY[$$ree_measure('tiny: true -> %s')$$, $$ree_describe('tiny: -> UNIQUE %s')$$,
                  $$ree_discover('tiny', consequences => ARRAY['%s IS NULL'])$$]) call;
\pset format aligned
RESET statement_timeout;

DROP SCHEMA limits CASCADE;

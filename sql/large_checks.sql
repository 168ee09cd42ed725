-- Checks of tables that do not fit in memory give what they give in memory.
CREATE SCHEMA large_checks;
SET search_path = large_checks, public;
SELECT FROM setseed(0.5);
\set ECHO none
\i sql/support/random_rules.sql
\set ECHO all

-- A rule that reads the column `pad` needs more than 4MB. r has a key, and s has none.
CREATE TABLE r AS
SELECT i AS id, cell() AS a, cell() AS b, round(cell(), 1) AS c, cell() AS weight, repeat('x', 110000) || i AS pad
FROM generate_series(1, 40) i;
CREATE TABLE s AS
SELECT i::bigint AS a, cell() AS b, cell()::float8 AS c, cell() AS weight, repeat('x', 900000) || i AS pad
FROM generate_series(1, 5) i;
CREATE TABLE u AS
SELECT i AS a, cell() % 2 AS b, cell() AS c, 1 AS weight, repeat('x', 900000) || i AS pad
FROM generate_series(2, 6) i;
ALTER TABLE r ADD PRIMARY KEY (id);
ALTER TABLE u ADD PRIMARY KEY (a);
ANALYZE r, s, u;

SELECT count(ree_add_rule(random_rule(i % 9), 'random', tolerance => 0)) FROM generate_series(1, 135) i;
CALL complicate('random');
SELECT count(ree_add_exception(rule_id, '{"pad": "none"}')) > 100 AS padded FROM ree_rules WHERE ruleset = 'random';
SELECT ree_acknowledge('random') > 100 AS has_baselines;
INSERT INTO r SELECT i, cell(), cell(), round(cell(), 1), cell(), 'y' FROM generate_series(41, 48) i;
UPDATE s SET b = 4 WHERE a = 2;

CREATE FUNCTION results(memory text) RETURNS TABLE (what text, rule_id bigint, result text)
LANGUAGE sql SET ree.max_memory = '1GB' AS $$
SELECT set_config('ree.max_memory', memory, true);
SELECT 'check', rule_id, c::text FROM ree_check('random', save => false) c
UNION ALL
SELECT 'recent', rule_id, c::text FROM ree_check('random', recent => 'id > 44 AND a <> 4', save => false) c
UNION ALL
SELECT 'measure', rule_id, m::text FROM ree_rules, ree_measure(rule_id) m WHERE ruleset = 'random'
UNION ALL
SELECT 'violations', rule_id, string_agg(v::text, ' ' ORDER BY ordinality)
FROM ree_rules, ree_violations(rule_id, CASE WHEN rule_id % 3 = 0 THEN 12 END) WITH ORDINALITY v
WHERE ruleset = 'random' GROUP BY rule_id
$$;
CREATE TABLE in_memory AS SELECT * FROM results('1GB');
CREATE TABLE by_sql AS SELECT * FROM results('4MB');
SELECT what, count(*) > 50 AS many, array_agg(rule) FILTER (WHERE m.result IS DISTINCT FROM q.result) AS differing
FROM in_memory m FULL JOIN by_sql q USING (what, rule_id) JOIN ree_rules USING (rule_id)
GROUP BY what ORDER BY what;
SELECT count(*) > 30 AS new_offenders FROM by_sql WHERE what = 'check' AND result ~ ',new,';

-- A baseline from queries serves a check in memory, also for types whose equal values differ.
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE DOMAIN sure_mood AS mood;
CREATE TABLE odd (id uuid PRIMARY KEY, code char(3), mood sure_mood, tags int[], zero float8, pad text);
INSERT INTO odd
SELECT md5(i::text)::uuid, pick('a', 'b ', NULL), pick('low', 'high', NULL)::mood, pick('{}', '{1}', NULL)::int[],
       pick('0', '-0', 'NaN')::float8, repeat('x', 110000) || i
FROM generate_series(1, 40) i;
SET ree.max_memory = '4MB';
SELECT count(ree_add_rule('odd a, odd b: a.pad <> b.pad AND ' || rest, 'odd'))
FROM unnest(ARRAY['a.mood = b.mood -> a.code = b.code', 'b.tags IS NOT NULL -> a.zero = b.zero']) rest;
SELECT count(ree_add_exception(ree_add_rule('odd a, odd b: ' || rest, 'odd'), '{"pad": "none"}'))
FROM unnest(ARRAY['a.mood = b.mood -> a.code = b.code', 'a.tags = b.tags -> a.mood = b.mood',
                  'a.code = b.code AND b.tags IS NULL -> a.zero = b.zero']) rest;
SELECT ree_acknowledge('odd');
CREATE TABLE odd_rows AS SELECT rule_id, v.* FROM ree_rules, ree_violations(rule_id) v WHERE ruleset = 'odd';
RESET ree.max_memory;
SELECT status, count(*) FROM ree_check('odd') GROUP BY status;
SELECT rule_id, v.* FROM ree_rules, ree_violations(rule_id) v WHERE ruleset = 'odd' EXCEPT TABLE odd_rows;

CREATE TYPE sized AS (amounts numeric[], note jsonb);
CREATE TABLE spelled AS
SELECT i % 2 AS a, jsonb_build_array(n) AS b, (ARRAY[n], to_jsonb(n))::sized AS c, repeat('x', 110000) || i AS pad
FROM generate_series(1, 45) i, coalesce(('{1.0,1.00,1.0}'::numeric[])[i % 9], 3) n;
SELECT count(ree_add_exception(ree_add_rule(format('spelled s, spelled t: s.a = t.a -> s.%s = t.%1$s', name), 'spelled'),
                               '{"pad": "none"}'))
FROM unnest('{b,c}'::text[]) name;
SELECT ree_acknowledge('spelled');
SET ree.max_memory = '4MB';
SELECT status FROM ree_check('spelled');
RESET ree.max_memory;

-- A model would have to see every pair, so its rule is not counted, and the others are.
SELECT ree_add_rule($$odd a, odd b: ree_match('edit', a.code, b.code, 0.9) -> a.mood = b.mood$$, 'odd') > 0 AS added;
SET ree.max_memory = '4MB';
SELECT status, count(*), bool_and(detail ~ 'max_memory') AS for_memory FROM ree_check('odd') GROUP BY status ORDER BY 1;
RESET ree.max_memory;

-- Too many rows to blame are refused, with the amount.
CREATE TABLE ties AS SELECT i / 2 AS a, i AS b FROM generate_series(1, 120000) i;
SELECT ree_add_rule('ties t0, ties t1: t0.a = t1.a -> t0.b = t1.b', 'ties') AS ties \gset
SET ree.max_memory = '2MB';
SELECT status FROM ree_check('ties');
SELECT blamed FROM ree_violations(:ties, 1);

-- An order needs no join of the rows, which would not end.
SELECT * FROM ree_measure('ties t0, ties t1: t0.b < t1.b -> t0.a <> t1.a');
SELECT * FROM ree_measure('ties t0, ties t1: t0.a <> t1.a -> t0.b <= t1.b');
-- What is an error in memory is one here too.
SELECT * FROM ree_measure($$odd t0: t0.pad <> '' -> t0.tags = '{1}'::int8[]$$);
RESET ree.max_memory;

SELECT count(ree_delete_ruleset(name)) FROM unnest('{random,odd,spelled,ties}'::text[]) name;
SET client_min_messages = warning;
DROP SCHEMA large_checks CASCADE;

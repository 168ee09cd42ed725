-- Monotone rules: the engine, ree_sql and the checks beyond memory agree on the counts and on the
-- blamed rows, and removing those rows satisfies the rule.
CREATE SCHEMA monotone;
SET search_path = monotone, public;
SET jit = off;
SET client_min_messages = warning;
SELECT FROM setseed(0.25);

-- One spike and one dip. The dip is only ever the second row of a violation.
CREATE TABLE series (day int PRIMARY KEY, total int);
INSERT INTO series VALUES (1, 10), (2, 20), (3, 900), (4, 40), (5, 50), (6, 0), (7, 70), (8, NULL);
\set rule 'series a, series b: a.day < b.day -> a.total <= b.total'
SELECT row_key, blamed, conflicts FROM ree_violations(:'rule');
CREATE FUNCTION run_counts(query text, OUT support bigint, OUT violations bigint, OUT confidence float8,
                           OUT exceptions bigint)
LANGUAGE plpgsql AS $$ BEGIN EXECUTE query INTO STRICT support, violations, confidence, exceptions; END $$;
SELECT support, violations, exceptions FROM run_counts(ree_sql(:'rule'));

-- More rows than one chunk of the recursive query. Reading `pad` needs more than 4MB. The columns
-- `rank` and `position` have names that the query also uses.
CREATE TABLE r AS
SELECT i AS id, nullif(floor(random() * 4), 3)::int AS g, nullif(floor(random() * 40), 0)::numeric AS position,
       nullif(floor(random() * 40), 0) AS rank, random() < 0.9 AS is_active, repeat('x', 4000) || i AS pad
FROM generate_series(1, 1500) i ORDER BY hashint4(i);
ALTER TABLE r ADD PRIMARY KEY (id);
ANALYZE r;
CREATE TABLE rules AS
SELECT format('r a, r b: %s AND a.position %s b.position -> %s', grouping, x_op, format(consequence, y_op)) AS rule
FROM unnest('{<,<=,>,>=}'::text[]) x_op, unnest('{<,<=,>,>=}'::text[]) y_op,
     (VALUES ('a.g = b.g', 'a.rank %s b.rank'),
             ('a.is_active AND b.is_active', 'b.rank + 1 %s a.rank + 1')) AS shapes (grouping, consequence);
SELECT count(ree_add_exception(ree_add_rule(rule, 'monotone'), '{"pad": "none"}')) FROM rules;
CREATE VIEW checks AS
SELECT rule_id, support, violations, exceptions,
       ARRAY(SELECT v::text FROM ree_violations(rule_id) v) AS violating_rows,
       ARRAY(SELECT (row_key ->> 'id')::int FROM ree_violations(rule_id) WHERE blamed) AS blamed_ids
FROM ree_check('monotone', save => false);
CREATE TABLE in_memory AS TABLE checks;
SELECT count(*) FILTER (WHERE exceptions > 0) AS violated_rules,
       bool_and(exceptions = cardinality(blamed_ids)) AS lists_blamed_rows
FROM in_memory;
SELECT rule_id FROM in_memory m, run_counts(ree_sql(rule_id)) q
WHERE (m.support, m.violations, m.exceptions) <> (q.support, q.violations, q.exceptions);
SET ree.max_memory = '4MB';
SELECT rule_id FROM (TABLE in_memory EXCEPT TABLE checks) AS differences;
RESET ree.max_memory;

CREATE TABLE remaining AS SELECT id, g, position, rank, is_active FROM r;
CREATE FUNCTION count_remaining_violations(rule text, blamed_ids int[]) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM remaining;
    INSERT INTO remaining SELECT id, g, position, rank, is_active FROM r WHERE id <> ALL (blamed_ids);
    RETURN (ree_measure('remaining t0, remaining t1:' || substr(rule, strpos(rule, ':') + 1))).violations;
END $$;
SELECT sum(count_remaining_violations(rule, blamed_ids)) FROM in_memory JOIN ree_rules USING (rule_id);

-- The sort keys of each type against PostgreSQL's comparison, with NaN, infinities, -0, and numerics
-- that differ beyond their abbreviated keys.
CREATE TABLE typed AS
SELECT value AS n, value::float8 AS f8, value::float4 AS f4, value::text AS s,
       (i * 7 % 11 - 5)::int2 AS i2, (i * 7 % 11 - 5) * 1000000000000000000 AS i8,
       CASE i WHEN 1 THEN '-infinity' WHEN 2 THEN 'infinity' ELSE date '2000-01-01' + (i * 7 % 11 - 5)::int END AS d,
       timestamptz '2000-01-01' + (i * 7 % 11 - 5) * interval '1 day' AS ts, (i * 7 % 11 - 5)::money AS m, i
FROM unnest('{NaN,1.0,-Infinity,0,1.00,-1,Infinity,1.000000000000000000002,1.000000000000000000001,-1e30,1e-30,NaN}'::numeric[])
     WITH ORDINALITY AS v (value, i);
UPDATE typed SET f8 = '-0', f4 = '-0' WHERE i = 6;
CREATE FUNCTION count_by_join(name text, OUT support bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*) FROM typed a, typed b WHERE a.i < b.i AND a.%1$I < b.%1$I', name) INTO support;
END $$;
SELECT name, support = count_by_join(name) AS is_correct
FROM unnest('{n,f8,f4,s,i2,i8,d,ts,m}'::text[]) name,
     ree_measure(format('typed a, typed b: a.i < b.i -> a.%1$I < b.%1$I', name));

SELECT ree_delete_ruleset('monotone');
DROP SCHEMA monotone CASCADE;

-- Random rules with expressions, order comparisons and aggregates, on tables with NULLs. The engine,
-- ree_sql, the checks beyond memory and a plain join must all agree.
CREATE SCHEMA expression_property;
SET search_path = expression_property, public;
SET jit = off;
SELECT FROM setseed(0.16);
\set ECHO none
\i sql/support/random_expressions.sql
\set ECHO all

-- c and f have values that are equal but print differently. Reading `pad` needs more than 4MB.
CREATE TABLE r AS
SELECT i AS id, pick_one('0', '1', '2', NULL)::int AS a, pick_one('-1', '1', '2', '3', NULL)::int AS b,
       pick_one('1', '1.0', '1.00', '0.5', '2', NULL)::numeric AS c,
       pick_one('0', '-0', '1.5', '2', NULL)::float8 AS f, pick_one('a', 'A', 'b ', '1', '02', '', NULL) AS s,
       pick_one('2020-01-01', '2020-01-02', '2020-01-03', NULL)::date AS d,
       pick_one('{"n": 1}', '{"n":1}', '{"n": 2}', '{}', NULL)::json AS j, repeat('x', 200000) || i AS pad
FROM generate_series(1, 24) i;
CREATE TABLE s AS SELECT * FROM r WHERE id % 3 = 0;
UPDATE s SET pad = repeat(pad, 3);
ALTER TABLE r ADD PRIMARY KEY (id);
ALTER TABLE s ADD PRIMARY KEY (id);
ANALYZE r, s;

CREATE TABLE rules AS
SELECT i, i % 10 AS shape, parts.*,
       format('%s: %s AND %s -> %s', tables, own_condition, other_condition, consequence) AS rule
FROM generate_series(1, 400) i, make_rule(i % 10) parts;

-- The definition of the counts, as a join that lists every valuation.
CREATE FUNCTION count_by_join(rule rules, OUT support bigint, OUT violations bigint) LANGUAGE plpgsql AS $$
DECLARE
    bound text[] := ARRAY(SELECT DISTINCT v[1] FROM regexp_matches(rule.consequence, '(t\d)\.', 'g') v);
    distinct_rows text := (
        SELECT coalesce(string_agg(format('%s.id <> %s.id', x, y), ' AND '), 'true')
        FROM unnest(bound) x, unnest(bound) y
        WHERE x < y AND strpos(rule.tables, 'r ' || x) > 0 AND strpos(rule.tables, 'r ' || y) > 0);
BEGIN
    EXECUTE 'SELECT count(*) FILTER (WHERE holds), count(*) FILTER (WHERE NOT holds) FROM ('
        || CASE WHEN rule.shape IN (7, 8)
           THEN format('SELECT (SELECT %s FROM %s WHERE %s) AS holds FROM r t0 WHERE %s', rule.consequence,
                       split_part(rule.tables, ', ', 2), rule.other_condition, rule.own_condition)
           ELSE format('SELECT DISTINCT %s.id, %s AS holds FROM %s WHERE CASE WHEN %s AND %s THEN %s END',
                       array_to_string(bound, '.id, '), rule.consequence, rule.tables,
                       replace(rule.own_condition, 't0.s::int >= 0', 'true'), rule.other_condition, distinct_rows)
           END || ' OFFSET 0) bindings'
    INTO support, violations;
END $$;
CREATE FUNCTION run_counts(query text, OUT support bigint, OUT violations bigint, OUT confidence float8,
                           OUT exceptions bigint)
LANGUAGE plpgsql AS $$ BEGIN EXECUTE query INTO STRICT support, violations, confidence, exceptions; END $$;
CREATE FUNCTION sum_conflicts(query text, OUT conflicts numeric) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT coalesce(sum(row_count * conflicts), 0) FROM (%s) v', query) INTO conflicts;
END $$;

CREATE TABLE saved AS SELECT i, ree_add_rule(rule, 'random ' || shape) AS rule_id FROM rules;
CREATE TABLE saved_rules AS SELECT * FROM ree_rules WHERE ruleset LIKE 'random _';
CREATE TABLE results AS
SELECT i, shape, rules.rule, (j.support, j.violations)::text AS by_join,
       ARRAY[(m.support, m.violations)::text, (q.support, q.violations)::text,
             (stored.support, stored.violations)::text, (reparsed.support, reparsed.violations)::text] AS by_ree,
       j.support > 0 AND j.violations > 0 AS is_mixed, q.exceptions = r.exceptions AS has_same_exceptions,
       sum_conflicts(ree_sql(rule_id, 'violations')) = j.violations AS has_same_conflicts
FROM rules JOIN saved USING (i) JOIN saved_rules r USING (rule_id), count_by_join(rules) j,
     ree_measure(rules.rule) m, run_counts(ree_sql(rules.rule)) q, ree_measure(rule_id) stored,
     ree_measure(r.rule) reparsed;
SELECT shape, count(*) FILTER (WHERE is_mixed) >= 10 AS has_mixed_results FROM results GROUP BY 1 ORDER BY 1;
SELECT * FROM results WHERE by_join <> ANY (by_ree) OR NOT has_same_exceptions OR NOT has_same_conflicts;

-- An exception that matches no row makes each rule read `pad`.
SELECT count(ree_add_exception(rule_id, '{"pad": "none"}')) > 350 AS is_padded
FROM (SELECT DISTINCT rule_id FROM saved) ids;
CREATE VIEW checks AS
SELECT rule_id, status, support, violations, exceptions,
       ARRAY(SELECT (row_key, blamed, conflicts)::text FROM ree_violations(rule_id) ORDER BY 1) AS violating_rows
FROM generate_series(0, 9) shape, ree_check('random ' || shape, save => false);
CREATE TABLE in_memory AS TABLE checks;
SELECT DISTINCT status FROM in_memory ORDER BY 1;
SET ree.max_memory = '4MB';
SELECT r.rule FROM (TABLE in_memory EXCEPT TABLE checks) d JOIN saved_rules r USING (rule_id);
RESET ree.max_memory;

SELECT sum(ree_delete_ruleset('random ' || shape)) > 350 AS is_deleted FROM generate_series(0, 9) shape;
SET client_min_messages = warning;
DROP SCHEMA expression_property CASCADE;

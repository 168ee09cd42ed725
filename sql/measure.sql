-- ree_measure: rule text as people type it, and its mistakes.
CREATE SCHEMA measure;
SET search_path = measure, public;
CREATE TABLE t (a int, b text, c numeric, d date, flag boolean, doc json);
INSERT INTO t VALUES
    (1, 'x', 1.0, '2020-01-01', true), (1, 'x', 1.5, '2020-01-02', true),
    (1, 'y', -2, '2020-01-03', false), (2, 'a: b -> c', 2.00, NULL, NULL),
    (2, NULL, NULL, '2020-01-01', false), (NULL, 'x', 0, '2020-01-01', true);
SELECT pg_typeof(support), pg_typeof(violations), pg_typeof(confidence)
FROM ree_measure('t t0: true -> t0.a = 1');
SELECT ree_measure(NULL::text) IS NULL AS null_in_null_out;

-- All spellings of one rule.
SELECT DISTINCT m.* FROM unnest(ARRAY[
    't t0, t t1: t0.a = t1.a -> t0.b = t1.b',
    'T X,T AS y:X.A=Y.A->y.b=x.b',
    E'measure.t "T 0", "t" t1 :\n  (t1.a = "T 0".a) and TRUE /* : -> */ -> "T 0".b = t1.b -- end',
    't t1, t t0: t0.a = t1.a -> t0.b = t1.b;']) AS rule, ree_measure(rule) m;

-- The three parts of a rule are SQL, and give the same counts in a query.
CREATE FUNCTION differs(precondition text, consequence text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    yes bigint;
    no bigint;
BEGIN
    EXECUTE format('SELECT count(*) FILTER (WHERE %2$s), count(*) FILTER (WHERE NOT (%2$s))
                    FROM t t0 WHERE %1$s', precondition, consequence) INTO yes, no;
    RETURN (SELECT (m.support, m.violations) <> (yes, no)
            FROM ree_measure(format('t t0: %s -> %s', precondition, consequence)) m);
END $$;
WITH predicate (text) AS (
    SELECT unnest(ARRAY[
        't0.a != 1', '1 = a', '2 > t0.a', 't0.a >= -1', 't0.a = 7', 't0.a <> 7', 't0.a = ''1''',
        't0.a = 1.0', 't0.a = 1.5', 't0.a <> 1.5', 't0.a < 1.5', 't0.a >= 1.4', 't0.a <= 1.6',
        't0.a > 0.5', 't0.c = -2', 't0.c = 2', 't0.c < -1::int', 't0.c <= 1e0', 't0.a = t0.c',
        't0.c < t0.a', 't0.b = ''a: b -> c''', 't0.b > ''x''::varchar', 't0.b = $q$x$q$',
        't0.d = DATE ''2020-01-01''', 't0.d > CAST(''2020-01-01 12:00'' AS timestamp)',
        't0.d IS NULL', 't0.b is not null', 't0.flag', 'NOT t0.flag', 't0.flag = false']))
SELECT count(*) AS tried,
       array_agg(text) FILTER (WHERE differs('true', text) OR differs(text, 't0.a = 1')) AS wrong
FROM predicate;

SELECT * FROM ree_measure('t: -> a > 0');
SELECT * FROM ree_measure('t t0: t0.a = 9 -> t0.b = ''x''');
SELECT * FROM ree_measure(
    't t0, t t1, t t2, t t3: t0.a = t2.a AND t2.d = t3.d AND t3.b = t1.b -> t0.flag = t1.flag');

-- Mistakes.
SELECT ree_measure('');
SELECT ree_measure('t t0: t0.a = 1');
SELECT ree_measure('t t0: t0.a = 1 ->');
SELECT ree_measure('t t0: t0.b = ''é'' AND t0.a = = 1 -> t0.a = 1');
SELECT ree_measure('t t0: t0.b = ''open -> t0.a = 1');
SELECT ree_measure('nowhere t0: true -> t0.a = 1');
SELECT ree_measure('t t0: t0.flg -> t0.a = 1');
SELECT ree_measure('t t0: t1.a = 1 -> t0.a = 1');
SELECT ree_measure('t t0, t t1: a = 1 -> t0.a = 1');
SELECT ree_measure('t t0, t t0: true -> t0.a = 1');
SELECT ree_measure('t a, t b, t c, t d, t e: true -> a.a = 1');
SELECT ree_measure('(SELECT 1) t0: true -> t0.a = 1');
SELECT ree_measure('t t0 WHERE false: true -> t0.a = 1');
SELECT ree_measure('t t0: true -> t0.a = 1; DROP TABLE t');
SELECT ree_measure('t t0: t0.a = (SELECT 1) -> t0.flag');
SELECT ree_measure('t t0: t0.a = NULL -> t0.flag');
SELECT ree_measure('t t0: t0.a = ''one'' -> t0.flag');
SELECT ree_measure('t t0: t0.b = 1 -> t0.flag');
SELECT ree_measure('t t0: t0.a = t0.b -> t0.flag');
SELECT ree_measure('t t0: t0.doc = ''{}'' -> t0.flag');
SELECT ree_measure('t t0: t0.a = _ -> t0.b = _');
SELECT ree_measure(-1);

-- Long preconditions work, up to a limit.
SELECT n, m.support
FROM unnest('{64,65,128,129}'::int[]) n,
     LATERAL (SELECT string_agg('t0.a <> ' || i + 1, ' AND ') FROM generate_series(1, n) i) p (text),
     ree_measure('t t0: ' || p.text || ' -> t0.b = ''x''') m;
SELECT ree_measure('t t0: true' || repeat(' AND t0.a = 1', 100000) || ' -> t0.flag');

SET client_min_messages = warning;
DROP SCHEMA measure CASCADE;

-- Discovery drops a rule that follows from another by IN lists, ranges or transitivity.
CREATE SCHEMA implication;
SET search_path = implication, public;
CREATE TABLE t AS
SELECT i % 20 AS x, CASE WHEN i % 20 >= 10 THEN 'high' ELSE 'low ' || i % 7 END AS level
FROM generate_series(1, 2000) i;
CREATE FUNCTION discover_levels(VARIADIC conditions text[]) RETURNS SETOF text LANGUAGE sql AS $$
SELECT rule FROM ree_discover('t', preconditions => conditions, consequences => ARRAY['level = ''high'''], save => false)
$$;
SELECT discover_levels('x IN (11, 12)');
SELECT discover_levels('x IN (11, 12)', 'x IN (11, 12, 13)');
SELECT discover_levels('x IN (11, 12)', 'x BETWEEN 11 AND 15');
SELECT discover_levels('x BETWEEN 12 AND 14', 'x NOT BETWEEN 0 AND 9');
-- Constants that the column's type cannot represent leave the test opaque.
SELECT discover_levels('x IN (11, 12.5, 99999999999)', 'x IN (13, NULL)');

CREATE TABLE steps AS
SELECT a, a + i % 3 AS b, a + i % 3 + i % 5 AS c FROM generate_series(1, 2000) i, LATERAL (SELECT i % 101 AS a) first;
SELECT rule FROM ree_discover('steps', predicates => '{order}', save => false) ORDER BY rule;
SET client_min_messages = warning;
DROP SCHEMA implication CASCADE;

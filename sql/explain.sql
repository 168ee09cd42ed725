-- ree_explain: why a rule is or is not in the result.
CREATE SCHEMA explained;
SET search_path = explained, public;
CREATE TABLE towns AS SELECT 'town ' || i AS town, 'state ' || i % 4 AS state FROM generate_series(0, 19) i;
CREATE TABLE homes AS
SELECT i AS id, i % 100 AS zip, 'town ' || i % 20 AS town, 'state ' || i % 4 AS state,
       i % 97 = 0 AS rare, i % 7 AS weekday
FROM generate_series(1, 2000) i;
CREATE FUNCTION dependency(a text, b text) RETURNS text
RETURN format('homes t0, homes t1: t0.%1$s = t1.%1$s -> t0.%2$s = t1.%2$s', a, b);

SELECT pg_typeof(verdict), pg_typeof(reason), pg_typeof(because), pg_typeof(support),
       pg_typeof(violations), pg_typeof(confidence)
FROM ree_explain(dependency('zip', 'town'));
SELECT a, b, verdict, support, violations, reason <> '' AS has_reason
FROM (VALUES ('zip', 'town'), ('zip', 'state'), ('id', 'zip'), ('town', 'zip'), ('zip', 'rare')) v (a, b),
     ree_explain(dependency(a, b));
SELECT unnest(because) AS because FROM ree_explain(dependency('zip', 'state')) ORDER BY 1;

-- Without a saved run, the rule's other tables are related.
\set lookup '''homes t0, towns t1: t0.town = t1.town -> t0.state = t1.state'''
SELECT verdict <> 'not searched' AS searched, support FROM ree_explain(:lookup);

-- With one, its arguments hold.
SELECT count(*) > 0 AS found FROM ree_discover('homes', exclude_columns => '{town}', min_support => 100000,
                                               min_confidence => 0.2, reduce => false);
SELECT verdict, reason FROM ree_explain(dependency('zip', 'state'));
SELECT verdict, support FROM ree_explain(dependency('town', 'state'), 'homes');
SELECT verdict, reason, support FROM ree_explain(:lookup);

SELECT ree_explain(NULL);
SELECT ree_explain(dependency('zip', 'town'), 'unknown');

-- Text with _ stands for the patterns that are found, or else for the nearest one.
CREATE TABLE consignments AS
SELECT i % 10 AS size, CASE WHEN i % 10 < 3 THEN 'van ' || i % 10 ELSE 'bike ' || i % 7 END AS carrier,
       least(i % 11, 2) AS depot, i % 13 AS street,
       CASE WHEN i % 11 < 2 THEN i % 13 ELSE i % 17 END AS round
FROM generate_series(1, 5000) i;
SELECT rule, verdict, reason, (e.support, e.violations) = (d.support, d.violations) AS same_counts
FROM ree_discover('consignments') d, ree_explain(rule) e WHERE patterns > 1 ORDER BY rule COLLATE "C";
SELECT verdict, reason FROM ree_explain('consignments: depot = _ AND size = 9 -> carrier = _');
SELECT verdict, reason FROM ree_explain('homes: zip = _ -> weekday = _');
SELECT verdict FROM ree_explain('homes: town = _ -> state = _', 'consignments');

SET client_min_messages = warning;
DROP SCHEMA explained CASCADE;

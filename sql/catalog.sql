-- The catalog: what a run saves, and what the next one keeps.
CREATE SCHEMA catalog;
SET search_path = catalog, public;
CREATE TABLE parcels AS
SELECT i % 3 * 1.5 AS weight, (ARRAY['', 'NULL', 'O''Brien\'])[i % 3 + 1] AS label,
       DATE '2020-01-01' + i % 6 AS sent
FROM generate_series(1, 60) i;
CREATE FUNCTION mine() RETURNS TABLE (rule_id bigint, rule text) LANGUAGE sql AS $$
    SELECT rule_id, rule FROM ree_discover('parcels', consequences => '{label}',
                                           reduce => false, sampling => 'none', pruning => 'none') $$;
CREATE VIEW sizes AS SELECT
    (SELECT count(*) FROM ree_store.runs) AS runs, (SELECT count(*) FROM ree_store.rules) AS rules,
    (SELECT count(*) FROM ree_store.predicates) AS predicates,
    (SELECT count(*) FROM ree_store.tableaux) AS patterns;

CREATE TABLE first_run AS SELECT * FROM mine();
SELECT rule, support, violations, confidence, exceptions, patterns, origin, status, tables
FROM ree_rules JOIN first_run USING (rule_id, rule) WHERE ruleset = 'parcels' ORDER BY rule;
SELECT method, source, arguments -> 'consequences' AS consequences, source_rows, rules, min_support,
       min_rows, min_confidence, sampling, pruning, exhaustive, timed_out, owner = current_user AS mine,
       phase_seconds ?& '{read,search}' AND candidates_counted > 0 AND peak_memory > 0 AS measured
FROM ree_runs WHERE ruleset = 'parcels' \gx

SELECT rule_id AS by_weight FROM first_run WHERE rule LIKE '%t0.weight = _ ->%' \gset
SELECT ordinal, is_consequence, left_variable, left_table, left_column, operator, right_column,
       slot, constant_type
FROM ree_predicates WHERE rule_id = :by_weight ORDER BY ordinal;
SELECT constants, support FROM ree_tableaux WHERE rule_id = :by_weight ORDER BY constants;

-- Every rule about a column, and a tableau joined to its table.
SELECT rule FROM ree_rules WHERE rule_id IN (
    SELECT rule_id FROM ree_predicates
    WHERE (left_table, left_column) = ('catalog.parcels', 'sent')) ORDER BY rule;
SELECT count(*) AS matched, count(*) FILTER (WHERE p.label <> t.constants[2]) AS broken
FROM parcels p JOIN ree_tableaux t ON p.weight = t.constants[1]::numeric WHERE t.rule_id = :by_weight;

-- The text follows the search_path, and the identity does not.
SET search_path = public;
SELECT rule FROM ree_rules WHERE rule_id = :by_weight;
SELECT * FROM ree_measure(:by_weight);
SET quote_all_identifiers = on;
SELECT count(*) AS same_ids FROM ree_discover('catalog.parcels', consequences => '{label}',
    reduce => false, sampling => 'none', pruning => 'none') JOIN catalog.first_run USING (rule_id);
RESET quote_all_identifiers;
SET search_path = catalog, public;

-- The same run again changes nothing. After a change, the rules that remain keep their ids.
CREATE TABLE first_sizes AS TABLE sizes;
SELECT * FROM mine() EXCEPT TABLE first_run;
TABLE sizes EXCEPT TABLE first_sizes;
ALTER TABLE parcels DROP sent;
DELETE FROM parcels WHERE weight = 0;
SELECT * FROM ree_measure(:by_weight);
SELECT rule, rule_id IN (SELECT rule_id FROM first_run) AS kept FROM mine() ORDER BY rule;
SELECT s.runs - f.runs AS runs, s.rules - f.rules AS rules, s.predicates - f.predicates AS predicates,
       s.patterns - f.patterns AS patterns
FROM sizes s, first_sizes f;

-- An error after the save leaves the catalog as it was, and so does save => false.
CREATE TABLE before AS TABLE ree_rules;
SELECT 1 / (count(*) - count(*)) FROM ree_discover('parcels', predicates => '{equal}');
SELECT count(rule_id) FROM ree_discover('parcels', predicates => '{equal}', save => false);
(TABLE ree_rules EXCEPT TABLE before) UNION ALL (TABLE before EXCEPT TABLE ree_rules);

-- A table of the same name does not take over the rule set.
CREATE TEMPORARY TABLE parcels AS TABLE catalog.parcels;
SELECT count(*) > 0 AS found FROM ree_discover('pg_temp.parcels', predicates => '{equal}');
SELECT ruleset, source FROM ree_runs WHERE ruleset LIKE '%parcels' ORDER BY 1;
DROP TABLE pg_temp.parcels;

-- The rules of a dropped table stay.
DROP TABLE parcels;
SELECT rule FROM ree_rules WHERE rule_id = :by_weight;
SELECT ree_measure(:by_weight);

-- Every object has a comment.
SELECT pg_describe_object(classid, objid, 0) AS without_comment
FROM pg_depend d
WHERE refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ree') AND deptype = 'e'
  AND classid <> 'pg_type'::regclass
  AND NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid) = (d.classid, d.objid));

-- Every column of the catalog's tables is in a view.
SELECT table_name, column_name FROM information_schema.columns
WHERE table_schema = 'ree_store' AND table_name NOT LIKE '%\_identities'
EXCEPT SELECT substr(table_name, 5), column_name FROM information_schema.columns
WHERE table_name LIKE 'ree\_%';

SET client_min_messages = warning;
DROP SCHEMA catalog CASCADE;

-- A rule set goes to JSON and comes back whole.
\pset format unaligned
CREATE ROLE regress_ree_importer;
CREATE ROLE regress_ree_outsider;
CREATE SCHEMA stage AUTHORIZATION regress_ree_importer;
CREATE SCHEMA live AUTHORIZATION regress_ree_importer;
SET ROLE regress_ree_importer;
SET search_path = stage, public;
CREATE TABLE visits AS
SELECT i AS id, i % 5 AS ward, (ARRAY['O''Brien', 'a\"b', '_', '', 'NULL'])[1 + i % 5] AS "Head",
       timestamptz '2020-03-04 05:06 UTC' + i % 5 * interval '1 day' AS opened, i % 5 / 3::float8 AS share,
       i % 7 AS bed, CASE WHEN i % 5 < 2 THEN -1 - i % 7 - i % 5 * 7 ELSE i END AS nurse
FROM generate_series(1, 700) i;
ALTER TABLE visits ADD PRIMARY KEY (id);
UPDATE visits SET "Head" = 'x' WHERE id IN (1, 2);

SELECT rule, patterns FROM ree_discover('visits', columns => '{ward,Head,opened,share}', consequences => '{Head}',
                                        reduce => false, max_predicates => 1, min_rows => 50, min_support => 25000) ORDER BY 1;
SELECT rule, patterns FROM ree_discover('visits', columns => '{ward,bed,nurse}', consequences => '{nurse}',
                                        ruleset => 'beds', min_rows => 50, reduce => false) ORDER BY 1;
SELECT ree_accept(rule_id), ree_annotate(rule_id, E'two\n"lines" é'), ree_set_tolerance(rule_id, 0.29),
       ree_add_exception(rule_id, '{"id": 2}', 'a locum'), ree_add_exception(rule_id, '{"Head": null, "bed": 3}')
FROM ree_rules WHERE ruleset = 'visits' AND rule ~ 'ward = _';
SELECT ree_reject(rule_id) FROM ree_rules WHERE ruleset = 'visits' AND rule ~ 'share = _';
SELECT count(ree_add_rule(rule, 'visits')) FROM unnest(ARRAY[
    'visits: -> bed < 6.5', 'visits: UNIQUE (id, bed)', 'visits: bed REFERENCES visits (ward)',
    $$visits: opened = '2020-03-04 05:06 UTC' -> share = 0$$,
    $$visits a, visits b: ree_match('edit', a."Head", b."Head", 0.9) -> a.ward = b.ward$$]) rule;
SELECT regexp_replace(ree_export('visits', rule_ids => array_agg(rule_id)),
                      '"run": {(\n    [^\n]*)*\n  }|"score": ?[0-9.]+', '...', 'g')
FROM ree_rules WHERE ruleset = 'visits' AND rule ~ 'ward = _';

-- One wrong row is known and one is new, before and after.
UPDATE visits SET "Head" = 'y' WHERE id = 3;
CREATE VIEW state AS
SELECT to_jsonb(r) - '{rule_id,run_id,created_at}'::text[] AS rule, c.status, c.new_rows,
       ARRAY(SELECT to_jsonb(p) - 'rule_id' FROM ree_predicates p WHERE p.rule_id = r.rule_id ORDER BY p) AS predicates,
       ARRAY(SELECT to_jsonb(t) - 'rule_id' FROM ree_tableaux t WHERE t.rule_id = r.rule_id ORDER BY t) AS tableau,
       ARRAY(SELECT (matching, note)::text FROM ree_exceptions e WHERE e.rule_id = r.rule_id ORDER BY 1) AS exempt
FROM ree_rules r
LEFT JOIN unnest('{visits,beds}'::text[]) name ON name = ruleset
LEFT JOIN LATERAL ree_check(name, save => false) c USING (rule_id)
WHERE ruleset IN ('visits', 'beds');
CREATE TABLE before AS TABLE state;
CREATE TABLE documents AS SELECT name, ree_export(name) AS document FROM unnest('{visits,beds}'::text[]) name;
SELECT ree_import(document) FROM documents;
SET datestyle = 'SQL, DMY'; SET timezone = 'Asia/Tokyo'; SET extra_float_digits = -3;
SELECT name, ree_import(document, replace => true) FROM documents;
SELECT name, ree_export(name) = document AS same_text FROM documents;
RESET datestyle; RESET timezone; RESET extra_float_digits;
(TABLE before EXCEPT TABLE state) UNION ALL (TABLE state EXCEPT TABLE before);
SELECT status, count(*) FROM state GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM ree_rediscover('beds');

-- As jsonb, as Windows saves it, and for other data in another schema.
SELECT ree_import(document::jsonb, 'copy'), ree_import(U&'\FEFF' || replace(document, E'\n', E'\r\n'), 'copy', true)
FROM documents WHERE name = 'beds';
CREATE TABLE live.visits AS SELECT * FROM visits WHERE id > 100;
SELECT ree_import(document, 'copy', true, schema => 'LIVE', recount => true) FROM documents WHERE name = 'visits';
SELECT DISTINCT tables[1], source, arguments ->> 'source' FROM ree_rules JOIN ree_runs USING (ruleset) WHERE ruleset = 'copy';
SELECT count(*) FILTER (WHERE failed) AS failed, bool_and(support = saved_support) AS recounted
FROM ree_check('copy', save => false);

-- A document by hand needs only the text of its rules.
CREATE FUNCTION try(rules text, more text DEFAULT '') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    detail text;
BEGIN
    RETURN ree_import(format('{"format": "ree", "version": 1, "rules": [%s] %s}', rules, more), 'copy', true);
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(' | ', SQLERRM, nullif(detail, ''));
END $$;
SELECT try('{"rule": "visits: bed = _ -> ward = _", "tableau": [{"constants": [1, 1]}, {"constants": ["2", 2]}]},
            {"rule": "VISITS v: -> v.bed != 0", "note": null}');
SELECT try(rules) FROM unnest(ARRAY[
    '1', '{}', '{"rule": "visits: -> bed > 0", "tolerence": 1}', '{"rule": "visits: -> bed > 0", "tolerance": "1"}',
    '{"rule": "visits: -> bed > 0", "status": "fine"}', '{"rule": "visits: -> bed > 0", "support": -1}',
    '{"rule": "visits: -> bed > 0"}, {"rule": "visits: -> 0 < bed"}',
    '{"rule": "visits: -> bed > 0"}, {"rule": "visits: -> cot > 0"}',
    '{"rule": "visits: -> bed > pg_sleep(9)"}', '{"rule": "visits: -> bed = _"}',
    '{"rule": "visits: ward = 1 -> bed = _", "tableau": [{"constants": [1]}]}',
    '{"rule": "visits: -> bed = _", "tableau": [{"constants": [1, 2]}]}',
    '{"rule": "visits: -> bed = _", "tableau": [{"constants": [null]}]}',
    '{"rule": "visits: -> bed = _", "tableau": [{"constants": ["x"]}]}',
    '{"rule": "visits: -> bed = _", "tableau": [{"constants": [1]}, {"constants": ["01"]}]}',
    '{"rule": "visits: -> bed = _", "slots": [0], "tableau": [{"constants": [1]}]}',
    '{"rule": "visits: ward = _ -> bed = _", "slots": [1, 1], "tableau": [{"constants": [1]}]}',
    '{"rule": "visits: -> bed > 0", "exempt": [{"matching": {"cot": 1}}]}',
    '{"rule": "visits: -> bed > 0", "baseline": {}}']) rules;
SELECT try('', ', "version": 2'), try('', ', "format": "other"'),
       try('', ', "run": {"method": "repair", "source": "stage.visits", "arguments": {}}');
CREATE TABLE stays (day date);
SELECT try(rules) FROM unnest(ARRAY[
    '{"rule": "stays: -> day = _", "tableau": [{"constants": ["04/01/2020"]}]}',
    '{"rule": "stays: -> day > ''4.1.20''"}', '{"rule": "stays: -> day IS NULL", "origin": "Typed"}',
    '{"rule": "stays: -> day IS NULL", "exempt": [{"matching": {"day": "04-01-2020"}}]}']) rules;
-- None of those has touched the set.
SELECT rule, status, support, violations FROM ree_rules WHERE ruleset = 'copy' ORDER BY rule_id;

-- Who may not read the table can neither export nor import its rules.
SELECT document FROM documents WHERE name = 'beds' \gset
SET ROLE regress_ree_outsider;
\set VERBOSITY terse
SELECT ree_export('beds');
SELECT ree_import(:'document');

SET ROLE regress_ree_importer;
SELECT ree_delete_ruleset(name) FROM unnest('{visits,beds,copy}'::text[]) name;
RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA stage, live CASCADE;
DROP ROLE regress_ree_importer, regress_ree_outsider;

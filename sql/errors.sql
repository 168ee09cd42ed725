-- ree_errors and ree_infer
CREATE SCHEMA errors;
SET search_path = errors, public;
CREATE TABLE towns (zip int PRIMARY KEY, town text, state text);
INSERT INTO towns VALUES (1, 'Albany', 'NY'), (2, 'Buffalo', 'NY'), (3, 'O''Fallon', 'MO'),
    (4, 'Joplin', 'MO'), (5, 'Tacoma', 'WA'), (6, 'Spokane', 'WA'), (7, 'Eugene', 'OR');
CREATE TABLE homes (id int PRIMARY KEY, zip int REFERENCES towns, "Town" text, state text, note json);
INSERT INTO homes SELECT i, zip, town, state FROM generate_series(1, 300) i JOIN towns ON zip = 1 + i % 6;
UPDATE homes SET "Town" = 'Bufalo' WHERE id = 1;
UPDATE homes SET state = NULL WHERE id = 2;
UPDATE homes SET zip = 1 WHERE id = 3;
UPDATE homes SET state = 'NY' WHERE id = 4;
UPDATE homes SET "Town" = 'SPOKANE ' WHERE id = 5;
INSERT INTO homes VALUES (301, 7, 'Salem', 'OR');

SELECT row_key, column_name, value, suggestion, probability > 0.5 AS likely, rule, evidence
FROM ree_errors('homes') ORDER BY row_key \gx
ALTER TABLE homes DROP note;
SELECT row_key, column_name FROM ree_errors('homes', columns => '{zip,state}') ORDER BY 1;
SELECT count(*) FROM ree_errors('homes', min_probability => 1);

-- Only the related table can speak for the one home in its zip.
SELECT value, suggestion, rule FROM ree_errors('homes', related => '{towns}')
WHERE row_key = '{"id": 301}';

-- Without a key, a row is named by its values.
CREATE VIEW keyless AS SELECT zip, "Town" FROM homes;
SELECT row_key, suggestion FROM ree_errors('keyless') WHERE value = 'Bufalo';

-- A rule set is used instead of the search, whatever its kinds of rule.
CREATE FUNCTION under(rule text) RETURNS TABLE (id jsonb, col text, value text, suggestion text, evidence text)
LANGUAGE plpgsql AS $$
DECLARE
    added CONSTANT bigint := ree_add_rule(rule, 'given');
BEGIN
    RETURN QUERY SELECT row_key -> 'id', column_name, e.value, e.suggestion, e.evidence
                 FROM ree_errors('homes', 'given') e WHERE rule_id = added ORDER BY 1;
    PERFORM ree_delete_rule(added);
END $$;
SELECT * FROM under('homes t0, homes t1: t0.zip = t1.zip -> t0.state = t1.state');
SELECT * FROM under($$homes t0, homes t1: t0.state = 'NY' AND t1.state = 'NY' AND t0.zip = t1.zip -> t0."Town" = t1."Town"$$);
SELECT * FROM under($$homes t0: t0."Town" = 'Tacoma' -> t0.state = 'WA'$$);
SELECT * FROM under('homes t0, towns t1: t0.zip = t1.zip -> t0."Town" = t1.town');
SELECT * FROM under($$homes t0, homes t1: ree_match('edit', t0."Town", t1."Town", 0.8) -> t0.state = t1.state$$);
SELECT * FROM under($$homes t0: t0.state = 'MO' -> t0.zip >= 3$$);
SELECT * FROM under('homes t0: t0.zip > 0 -> t0.state IS NOT NULL');

-- The search names the saved rules that it finds again, and leaves out the rejected ones.
SELECT count(*) > 0 FROM ree_discover('homes', columns => '{zip,state}', predicates => '{equal}');
SELECT r.rule FROM ree_errors('homes', columns => '{zip,state}') e JOIN ree_rules r USING (rule_id)
WHERE row_key = '{"id": 2}';
SELECT ree_reject(VARIADIC array_agg(rule_id)) > 0 FROM ree_rules WHERE tables[1] = 'errors.homes';
SELECT count(rule) FROM ree_errors('homes', columns => '{zip,state}');
SELECT ree_delete_ruleset(ruleset) > 0 FROM ree_runs WHERE source = 'errors.homes';

SELECT rule, support, violations, patterns FROM ree_infer('homes', ruleset => 'inferred') ORDER BY 1;
SELECT DISTINCT origin FROM ree_rules WHERE ruleset = 'inferred';
SELECT row_key, column_name, suggestion FROM ree_errors('homes', 'inferred') ORDER BY 1;
SELECT * FROM ree_infer_cells('homes') ORDER BY 1, 2;
SELECT rule FROM ree_infer('homes', dependencies => true, min_rows => 500, save => false) ORDER BY 1;
SELECT ree_delete_ruleset('inferred') > 0;

CREATE TABLE nothing (id int PRIMARY KEY, a text, b text);
SELECT count(*) FROM ree_errors('nothing');
SELECT count(*) FROM ree_infer('nothing', dependencies => true, save => false);
INSERT INTO nothing VALUES (1, NULL, '');
SELECT count(*) FROM ree_errors('nothing');
SELECT count(*) FROM ree_infer_cells('nothing');

SELECT * FROM ree_errors(NULL);
SELECT * FROM ree_errors('homes', 'no such set');
SELECT * FROM ree_errors('homes', min_probability => 90);
SELECT * FROM ree_errors('homes', columns => '{zipp}');
SELECT * FROM ree_infer('homes', min_confidence => 2);

SET client_min_messages = warning;
DROP SCHEMA errors CASCADE;

-- ree_export's SQL and constraints, run as a user would, and rules in plain words.
\pset format unaligned
CREATE SCHEMA "Ex Port";
SET search_path = "Ex Port", public;
CREATE TYPE size AS ENUM ('s', 'l');
CREATE TABLE depots (code text PRIMARY KEY, region text, label text);
INSERT INTO depots SELECT 'D' || i, 'R' || i % 2, 'L' || i FROM generate_series(0, 4) i;
CREATE TABLE "Parcels" (id int PRIMARY KEY, "order" int, zip text, "t0.city" text, country text,
                        size size, price numeric, depot text, region text, tags int[], label text);
INSERT INTO "Parcels"
SELECT i, i, 'Z' || i % 10, (ARRAY['O''Brien', 'a\b', E'two\nlines; DROP TABLE depots', '', 'NULL'])[1 + i % 5],
       CASE WHEN i % 10 < 5 THEN 'UK' ELSE 'FR' END, (ARRAY['s', 'l'])[1 + i % 2]::size, 5 + i % 2 * 4,
       'D' || i % 5, 'R' || i % 5 % 2, ARRAY[i % 10], 'L' || i % 5
FROM generate_series(1, 200) i;
UPDATE "Parcels" SET price = -1, depot = 'D9' WHERE id = 7;

SELECT ree_import(jsonb_build_object('format', 'ree', 'version', 1, 'ruleset', 'shipping', 'rules', jsonb_build_array(
    jsonb_build_object('rule', '"Parcels": zip = _ -> "t0.city" = _', 'status', 'discovered', 'score', 0.5,
                       'tableau', jsonb_agg(jsonb_build_object('constants', ARRAY[zip, "t0.city"]) ORDER BY zip)))))
FROM "Parcels" WHERE id <= 10;
SELECT count(ree_add_rule(rule, 'shipping')) FROM unnest(ARRAY[
    '"Parcels": -> price > 0',
    $$"Parcels": size = 's' -> price = 5$$,
    $$"Parcels": "t0.city" = E'two\nlines; DROP TABLE depots' -> region IS NOT NULL$$,
    '"Parcels": UNIQUE ("order")',
    '"Parcels": UNIQUE (zip, size)',
    '"Parcels": depot REFERENCES depots (code)',
    '"Parcels": label REFERENCES depots (label)',
    '"Parcels" a, "Parcels" b: a.zip = b.zip -> a.country = b.country',
    '"Parcels" a, "Parcels" b: a.size = b.size -> a.price = b.price',
    '"Parcels" a, "Parcels" b: a.tags = b.tags -> a.zip = b.zip',
    $$"Parcels" a, "Parcels" b: a.country = 'UK' AND b.country = 'UK' AND a.region <> b.region -> a.label <> b.label$$,
    $$"Parcels" a, "Parcels" b: a.country = 'UK' AND a.zip = b.zip -> a.size = b.size$$,
    '"Parcels" p, depots d: p.depot = d.code -> p.region = d.region',
    $$depots a, depots b: ree_match('edit', a.label, b.label, 0.9) -> a.region = b.region$$]) rule;
SELECT ree_add_exception(rule_id, '{"id": 1000}') FROM ree_rules
WHERE ruleset = 'shipping' AND rule ~ 'price > 0|-> t0.country';
SELECT ree_describe(rule_id) FROM ree_ruleset('shipping');
SELECT ree_describe('orders a, orders b, items i, items j: a.item = i.id AND b.item = j.id AND i.kind = j.kind -> a.tax = b.tax');

-- The SQL gives the engine's counts, under any search_path.
SELECT ree_export('shipping', ' SQL ') AS script \gset
RESET search_path;
:script
SET search_path = "Ex Port", public;
SELECT m.* FROM ree_ruleset('shipping'), ree_measure(rule_id) m;

-- The constraints can be added twice, and refuse just what breaks a rule.
SELECT regexp_replace(ree_export('shipping', 'constraints'), 'ree_[0-9a-f]{12}', 'ree_ID', 'g');
SET client_min_messages = warning;
SELECT ree_export('shipping', 'constraints') AS script \gset
:script
:script
CREATE FUNCTION refused_by(change jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    INSERT INTO "Parcels"
    SELECT (jsonb_populate_record(p, '{"id": 999, "order": 999}' || change)).* FROM "Parcels" p WHERE id = 10;
    RAISE 'undo';
EXCEPTION WHEN raise_exception THEN RETURN 'nothing';
WHEN integrity_constraint_violation THEN
    GET STACKED DIAGNOSTICS name = CONSTRAINT_NAME;
    RETURN coalesce((SELECT obj_description(oid, 'pg_constraint') FROM pg_constraint WHERE conname = name),
                    obj_description(to_regclass(name), 'pg_class'));
END $$;
SELECT change, refused_by(change) FROM unnest(ARRAY[
    '{}', '{"price": null, "country": null, "t0.city": null, "depot": null}', '{"price": 6}',
    '{"price": 0, "size": "l"}', '{"price": 0, "size": "l", "id": 1000}', '{"t0.city": "x"}',
    '{"t0.city": "x", "zip": "new"}', '{"order": 1}', '{"depot": "D7"}', '{"country": "FR"}',
    '{"country": "FR", "id": 1000}', '{"region": "R5"}']::jsonb[]) change;

-- Choosing rules.
RESET client_min_messages;
SELECT rule_id AS id FROM ree_rules WHERE ruleset = 'shipping' AND rule ~ 'price > 0' \gset
SELECT ree_export('shipping', 'graphviz', rule_ids => ARRAY[:id]);
SELECT ree_reject(:id);
SELECT format, ree_export('shipping', format) ~ 'price > 0' AS has_rejected,
       ree_export('shipping', format, only_accepted => true) ~ '= _' AS has_unaccepted
FROM unnest('{json,sql,dbt}'::text[]) format;
SELECT ree_export('shipping', 'yaml');
SELECT ree_export('nothing');
SELECT ree_export('shipping', rule_ids => '{-1}');

-- A rule whose column is gone is left out, and the others stay.
ALTER TABLE "Parcels" DROP COLUMN tags;
SELECT substring(ree_export('shipping', format) FROM '-- Left out: [^\n]*') FROM unnest('{sql,dbt}'::text[]) format;

SET client_min_messages = warning;
SELECT ree_delete_ruleset('shipping');
DROP SCHEMA "Ex Port" CASCADE;

-- Saved rules, after their tables, their exceptions or the rights to them have changed.
CREATE ROLE regress_ree_keeper;
CREATE ROLE regress_ree_reader;
CREATE SCHEMA changed;
GRANT ALL ON SCHEMA changed TO PUBLIC;
SET search_path = changed, public;
CREATE TABLE towns AS
SELECT i AS id, i % 10 AS zip, CASE WHEN i = 7 THEN 'Lyons' ELSE 'town ' || i % 10 END AS city, 'A' AS code
FROM generate_series(1, 200) i;
ALTER TABLE towns ADD PRIMARY KEY (id);
GRANT SELECT ON towns TO regress_ree_keeper;
GRANT SELECT (zip, city) ON towns TO regress_ree_reader;
SET ROLE regress_ree_keeper;
SELECT ree_add_rule('towns a, towns b: a.zip = b.zip -> a.city = b.city') AS fd \gset

-- A reader without the key knows the offenders by their number.
SET ROLE regress_ree_reader;
SELECT status, exceptions, new_rows FROM ree_check('towns');
SELECT row_values, is_new FROM ree_violations(:fd) WHERE blamed;
RESET ROLE;
UPDATE towns SET city = 'Nice' WHERE id = 8;
SET ROLE regress_ree_reader;
SELECT status, exceptions, new_rows FROM ree_check('towns');

-- Another role's set never takes the place of one's own.
SELECT ree_add_rule('towns: -> zip >= 0', 'towns') > 0 AS added;
SELECT count(*) > 0 AS found FROM ree_discover('towns', columns => '{zip,city}', ruleset => 'changed.towns');
SET ROLE regress_ree_keeper;
SELECT rule, status FROM ree_check('changed.towns');
RESET ROLE;
REVOKE SELECT ON towns FROM regress_ree_keeper;
SET ROLE regress_ree_keeper;
SELECT status, detail FROM ree_check('towns');
SELECT ree_delete_ruleset('towns');
SET ROLE regress_ree_reader;
SELECT ree_delete_ruleset('towns'), ree_delete_ruleset('changed.towns');
RESET ROLE;

-- A rule whose constant no longer fits its column stops no other.
ALTER SEQUENCE ree_rule_ids RESTART 900001;  -- for the sake of the messages
SELECT count(ree_add_rule(rule)) FROM unnest(ARRAY[$$towns: code = 'A' -> zip >= 0$$,
    'towns a, towns b: a.zip = b.zip -> a.city = b.city']) rule;
ALTER TABLE towns ALTER code TYPE int USING 0;
SELECT row_key, suggestion FROM ree_errors('towns', 'changed.towns') ORDER BY 1;
SELECT format, substring(ree_export('towns', format) FROM 'Left out: [^\n]*') FROM unnest('{sql,constraints,dbt}'::text[]) format;
SELECT ree_delete_ruleset('towns');

-- Exempt rows have no vote, whatever the form of the rule.
CREATE TABLE shops AS
SELECT i AS id, i % 10 AS zip, i % 10 = 0 AND i > 60 AS abroad,
       CASE WHEN i % 10 = 0 AND i > 60 THEN 'Basel' WHEN i = 1 THEN 'town 2' ELSE 'town ' || i % 10 END AS city
FROM generate_series(1, 400) i;
ALTER TABLE shops ADD PRIMARY KEY (id);
SELECT ree_add_exception(ree_add_rule('shops a, shops b: a.zip = b.zip AND a.id <> b.id -> a.city = b.city'),
                         '{"abroad": true}');
SELECT row_key, value, suggestion FROM ree_errors('shops', 'shops');
SELECT ree_delete_ruleset('shops');

-- Nor have those of a related table.
CREATE TABLE zips AS SELECT i AS zip, CASE i WHEN 3 THEN 'unknown' ELSE 'town ' || i END AS city FROM generate_series(1, 9) i;
SELECT ree_add_exception(ree_add_rule('shops s, zips z: s.zip = z.zip -> z.city = s.city'), '{"zip": 3}');
SELECT row_key, value, suggestion FROM ree_errors('shops', 'shops');

-- A column under a unique expression is part of a key.
CREATE UNIQUE INDEX ON shops ((city || id));
SELECT row_key, status FROM ree_repair('shops');
SELECT ree_delete_ruleset('shops');

-- Constraints that PostgreSQL would refuse are left out.
CREATE MATERIALIZED VIEW known_zips AS SELECT zip FROM zips;
CREATE UNIQUE INDEX ON known_zips (zip);
CREATE TABLE visits AS SELECT 1 AS zip, date '2020-01-01' AS due, now() AS made;
SELECT count(ree_add_rule(rule)) FROM unnest(ARRAY['visits: zip REFERENCES known_zips (zip)',
                                                   'visits: due <= made -> UNIQUE (zip)']) rule;
SELECT regexp_matches(ree_export('visits', 'constraints'), 'Left out: [^\n]*', 'g');
SELECT ree_delete_ruleset('visits');

-- A report of a table beyond memory has all but the suspect cells.
CREATE TABLE padded AS SELECT i % 2 AS a, repeat('x', 110000) || i AS pad FROM generate_series(1, 60) i;
SELECT ree_add_rule('padded: pad IS NOT NULL -> a >= 0') > 0 AS added;
SET ree.max_memory = '4MB';
SET client_min_messages = warning;
SELECT report -> 'exact' AS exact, report #>> '{suspects,0,trouble}' AS trouble FROM ree_report('padded') report;
RESET client_min_messages;
RESET ree.max_memory;
SELECT ree_delete_ruleset('padded');

-- pg_upgrade refuses most of the reg* types, and a restore fails on the others if their object is gone.
SELECT attrelid::regclass, attname FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
WHERE relnamespace = 'ree_store'::regnamespace AND relkind = 'r' AND attnum > 0
  AND atttypid::regtype::text ~ '^reg';

SET client_min_messages = warning;
DROP SCHEMA changed CASCADE;
DROP ROLE regress_ree_keeper, regress_ree_reader;

-- ree_discover: its result, its arguments and the kinds of relation that it reads.
CREATE SCHEMA discover;
SET search_path = discover, public;
CREATE TABLE countries (code text PRIMARY KEY, currency text);
INSERT INTO countries VALUES ('UK', 'GBP'), ('FR', 'EUR'), ('DE', 'EUR');
CREATE TABLE shops (id int PRIMARY KEY, zip int, country text REFERENCES countries, currency text);
INSERT INTO shops
SELECT i, i % 6, (ARRAY['UK', 'FR', 'DE'])[i % 3 + 1], CASE i % 3 WHEN 0 THEN 'GBP' ELSE 'EUR' END
FROM generate_series(1, 60) i;
UPDATE shops SET currency = 'USD' WHERE id = 3;

-- The minimal rules, with any further arguments.
CREATE FUNCTION exact(arguments text) RETURNS TABLE (rule text, support bigint, violations bigint)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        SELECT rule, support, violations FROM ree_discover(%s, save => false,
            reduce => false, sampling => 'none', pruning => 'none') ORDER BY rule$q$, arguments);
END $$;

SELECT pg_get_function_result('ree_discover'::regproc);
SELECT rule_id, rule, support, violations, round(confidence::numeric, 3) AS confidence, exceptions,
       patterns, score BETWEEN 0 AND 1 AS scored
FROM ree_discover('shops', save => false, reduce => false, sampling => 'none', pruning => 'none')
ORDER BY rule;
SELECT bool_and(score <= previous) AS best_first
FROM (SELECT score, lag(score) OVER () AS previous FROM ree_discover('shops', save => false)) s;

-- NULL is the default of every argument but the source.
SELECT ARRAY(SELECT rule FROM ree_discover('shops', save => false)) = ARRAY(
    SELECT rule FROM ree_discover('shops', save => false, min_confidence => NULL, seed => NULL,
        max_predicates => NULL, sampling => NULL, pruning => NULL, reduce => NULL, expand => NULL)) AS same;

-- Every rule that it prints reads back with the same counts.
SELECT count(*) > 100 AS many, count(*) FILTER (WHERE (d.support, d.violations) <> (m.support, m.violations)) AS wrong
FROM exact($$'shops', '{countries}', expand => true, max_predicates => 2, max_variables => 3,
           predicates => '{equal,constant,join,unequal,order,null,one_sided}'$$) d, ree_measure(d.rule) m;

-- Choosing columns and predicates.
SELECT * FROM exact($$'shops', columns => '{ZIP," country"}', predicates => '{Equal}'$$);
SELECT * FROM exact($$'shops', exclude_columns => '{shops.zip}', consequences => '{currency}', expand => true$$);
SELECT * FROM exact($$'shops', consequences => ARRAY['t0.country = ''UK'''], preconditions => '{zip = _}'$$);
SELECT * FROM exact($$'shops', consequences => '{t0.country = t1.country}', preconditions => '{t0.zip = t1.zip}'$$);

-- Joins: a foreign key, whose columns need not be chosen; one that is given; one to the table itself.
SELECT * FROM exact($$'shops', '{countries}', columns => '{currency}', predicates => '{join}'$$);
CREATE TABLE rates AS SELECT DISTINCT zip % 2 AS half, zip % 3 AS third, zip * 1.0 AS rate FROM shops;
CREATE VIEW sales AS SELECT zip % 2 AS a, zip % 3 AS b, zip * 1.00 AS rate FROM shops;
SELECT * FROM exact($$'sales', '{rates}', joins => '{sales.a = rates.half AND rates.third = sales.b}',
                    consequences => '{sales.rate = rates.rate}', preconditions => '{a}', predicates => '{join}'$$);
CREATE TABLE staff (id int PRIMARY KEY, boss int REFERENCES staff, site text);
INSERT INTO staff SELECT i, i % 3 + 1, 'site ' || CASE WHEN i <= 3 THEN i ELSE i % 3 + 1 END
FROM generate_series(1, 60) i;
SELECT * FROM exact($$'staff', '{staff}', predicates => '{join}'$$);

-- A confidence exactly at the threshold is enough.
CREATE TABLE nine AS SELECT 'x' AS a, i < 10 AS b FROM generate_series(1, 10) i;
SELECT * FROM exact($$'nine', consequences => '{b}', predicates => '{constant}'$$);

-- Views, materialized views, partitioned and foreign tables.
CREATE VIEW shops_view AS TABLE shops;
CREATE MATERIALIZED VIEW shops_copy AS TABLE shops;
CREATE TABLE shops_parted (LIKE shops) PARTITION BY HASH (id);
CREATE TABLE shops_0 PARTITION OF shops_parted FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE shops_1 (currency text, country text, zip int, id int NOT NULL);
ALTER TABLE shops_parted ATTACH PARTITION shops_1 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO shops_parted TABLE shops;
CREATE TEMPORARY TABLE shops_temp AS SELECT 1 AS gone, * FROM shops;
ALTER TABLE shops_temp DROP gone;
CREATE EXTENSION file_fdw SCHEMA discover;
CREATE SERVER discover_files FOREIGN DATA WRAPPER file_fdw;
CREATE FOREIGN TABLE piped (n int, m int) SERVER discover_files
OPTIONS (program 'seq 30 | sed "s/.*\(.\)/\1,1\1/"', format 'csv');
SELECT source, d.support
FROM unnest('{shops,shops_view,shops_copy,shops_parted,shops_temp}'::text[]) source,
     exact(quote_literal(source) || $$, columns => '{zip,country}', predicates => '{equal}'$$) d;
SELECT * FROM exact($$'piped', predicates => '{equal}'$$);

-- Odd names.
CREATE TABLE "Odd: -> table" AS SELECT zip AS "Mixed Case", country AS "select", currency AS "a.""b" FROM shops;
SELECT d.rule, d.support = m.support AS reads_back
FROM exact($$'"Odd: -> table"', predicates => '{equal}', min_confidence => 0.95,
           preconditions => ARRAY['Mixed Case', '"select"'], consequences => ARRAY['a."b']$$) d,
     ree_measure(d.rule) m;

-- Tables with next to nothing in them.
\set VERBOSITY terse
CREATE TABLE few (a int, b int);
SELECT count(*) FROM ree_discover('few');
INSERT INTO few VALUES (1, NULL);
SELECT count(*) FROM ree_discover('few');
INSERT INTO few SELECT CASE WHEN i % 2 = 0 THEN 1 END FROM generate_series(1, 100) i;
SELECT * FROM exact($$'few'$$);
CREATE TABLE no_columns ();
INSERT INTO no_columns DEFAULT VALUES;
SELECT count(*) FROM ree_discover('no_columns');
SELECT count(*) FROM ree_discover('shops', time_limit => '1 microsecond');

-- Bad arguments.
\set VERBOSITY default
SELECT ree_discover(NULL);
SELECT ree_discover(4000000000);
SELECT ree_discover('shops_pkey');
SELECT ree_discover('shops', '{NULL}');
SELECT ree_discover('shops', columns => '{zip,contry}');
SELECT ree_discover('shops', columns => '{}');
SELECT ree_discover('shops', exclude_columns => '{countries.code}');
SELECT ree_discover('shops', exclude_columns => '{zip}', consequences => '{zip}');
SELECT ree_discover('shops', consequences => '{zip = = 1}');
SELECT ree_discover('shops', consequences => '{zip = 1 AND id = 1}');
SELECT ree_discover('shops', preconditions => ARRAY['zip = ''north''']);
SELECT ree_discover('shops', preconditions => '{zip = 1.5}');
SELECT ree_discover('shops', '{countries}', joins => '{shops.zip < countries.code}');
SELECT ree_discover('shops', '{countries}', joins => '{shops.zip = countries.code}');
SELECT ree_discover('shops', joins => '{shops.country = countries.code}');
SELECT ree_discover('shops', min_support => 0);
SELECT ree_discover('shops', min_rows => 'NaN');
SELECT ree_discover('shops', min_confidence => 90);
SELECT ree_discover('shops', max_predicates => 0);
SELECT ree_discover('shops', max_variables => 5);
SELECT ree_discover('shops', sampling => 'fast');
SELECT ree_discover('shops', sample_ratio => 2);
SELECT ree_discover('shops', rounds => 0);
SELECT ree_discover('shops', recall => -1);
SELECT ree_discover('shops', ruleset => '');
SELECT ree_discover('shops', time_limit => '0');
\set VERBOSITY terse
SELECT ree_discover('shops', predicates => '{equal,fuzzy}');
SELECT ree_discover('shops', pruning => 'yes');

-- A read-only transaction needs save => false.
\set VERBOSITY default
SET default_transaction_read_only = on;
SELECT ree_discover('shops');
SELECT count(*) > 0 AS found FROM ree_discover('shops', save => false);
RESET default_transaction_read_only;

SET client_min_messages = warning;
DROP SCHEMA discover CASCADE;

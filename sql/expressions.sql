-- Rules with SQL expressions, aggregates and keys on expressions, through every function that takes a rule.
CREATE SCHEMA expressions;
SET search_path = expressions, public;
SET DateStyle = 'ISO, MDY';
SET TimeZone = 'UTC';
CREATE TABLE parts (id int PRIMARY KEY, price numeric(6, 2), kind text);
INSERT INTO parts VALUES (1, 2.50, 'number'), (2, 4.00, 'word');
CREATE TABLE orders (id int PRIMARY KEY, net numeric, tax numeric, total numeric, mode text, city text,
                     zip text, quantity text, placed date, shipped timestamptz, payload json, tags jsonb);
INSERT INTO orders VALUES
    (1, 10, 1, 11, 'air', 'Rome', '001', '7', '2020-01-01', '2020-01-01 23:30+00', '{"n": 1}', '{"a": {"b": 1}}'),
    (2, 20, 2, 22, 'sea', 'ROME', '001', '12', '2020-01-02', '2020-01-02 12:00+00', '{"n": 2}', '{"a": {"b": 2}}'),
    (3, 30, 3, 40, 'bus', 'rome', '002', 'many', '2020-01-03', '2020-01-20 12:00+00', NULL, '{}'),
    (4, 5, NULL, 5, NULL, 'Oslo', NULL, '3', '2999-01-01', NULL, '{"n": -1}', NULL),
    (5, 0, 0, 0, 'air', 'Bern', NULL, NULL, '2020-01-01', NULL, '{}', NULL);
CREATE TABLE lines (order_id int, part_id int, quantity int, amount numeric, note text);
INSERT INTO lines VALUES (1, 1, 2, 5, '5'), (1, 2, 1, 6, 'x'), (2, 2, 5, 20, 'y'), (2, 1, 1, 2, '-2'),
                         (3, 1, 4, 10, '1'), (9, 2, 0, 0, 'z');

CREATE TABLE examples (number serial, rule text);
INSERT INTO examples (rule) VALUES
    ('orders: -> total = net + coalesce(tax, 0)'),
    ($$orders: -> mode IN ('air', 'sea')$$),
    ('orders: net > 0 -> total / net BETWEEN 1 AND 1.2'),
    ($$orders: mode = 'air' OR mode = 'bus' -> city ~ '^[A-Z]' AND length(zip) = 3$$),
    ($$orders: quantity ~ '^\d+$' -> quantity::int > 5$$),
    ($$orders: placed > '01/01/2020'::date - 1 -> shipped < placed + interval '1 week'$$),
    ('orders: -> placed <= current_date'),
    ('orders: -> extract(year FROM placed) = 2020'),
    ('orders: -> (tax IS NULL) = (zip IS NULL)'),
    ('orders: -> payload IS NOT NULL'),
    ($$orders: -> (payload ->> 'n')::int > 0$$),
    ($$orders: tags ? 'a' -> (tags -> 'a' -> 'b') = '1'$$),
    ('orders a, orders b: lower(a.city) = lower(b.city) -> a.zip = b.zip'),
    ('orders a, orders b: a.zip IS NOT DISTINCT FROM b.zip -> upper(a.city) = upper(b.city)'),
    ('orders a, orders b: b.placed - a.placed = 1 -> b.net = a.net + 10'),
    ('lines l, parts p: l.part_id = p.id -> abs(l.amount - l.quantity * p.price) <= 0.01'),
    ($$lines l, parts p: l.part_id = p.id AND p.kind = 'number' -> l.note::int > 0$$),
    ('orders o, lines l: o.id = l.order_id -> o.total = sum(l.amount)'),
    ('orders o, lines l: o.id = l.order_id AND o.net > 0 -> count(*) >= 1'),
    ('orders o, lines l, parts p: o.id = l.order_id AND l.part_id = p.id -> o.total >= sum(l.quantity * p.price)'),
    ('orders: UNIQUE (lower(city))'),
    ('orders: UNIQUE NULLS NOT DISTINCT (zip)'),
    ('orders a, orders b: (a.placed + 1) REFERENCES b.placed'),
    ('lines: (order_id % 5) REFERENCES orders (id)');
CREATE FUNCTION run_query(query text, OUT result text) LANGUAGE plpgsql AS $$
BEGIN EXECUTE format('SELECT string_agg(q::text, '' '' ORDER BY q::text) FROM (%s) q', query) INTO result; END $$;

CREATE TABLE saved AS SELECT number, ree_add_rule(rule, 'typed') AS rule_id FROM examples;
\pset format unaligned
SELECT rule, support, violations, exceptions,
       ARRAY(SELECT row_key ->> 'id' FROM ree_violations(rule_id) WHERE blamed) AS blamed,
       run_query(ree_sql(rule_id)) AS by_sql
FROM saved JOIN ree_rules USING (rule_id) ORDER BY number;
SELECT ree_describe(rule_id) FROM saved ORDER BY number;
SELECT run_query(ree_sql(rule_id, 'violations')), (SELECT to_jsonb(v) FROM ree_violations(rule_id) v LIMIT 1)
FROM saved WHERE number IN (1, 11, 18) ORDER BY number;
SELECT ree_sql(rule_id) FROM saved WHERE number IN (5, 18) ORDER BY number;

-- The catalog has a row for each column of an expression.
SELECT number, ordinal, part, left_variable, left_column, operator, slot, expression
FROM saved JOIN ree_predicates USING (rule_id) WHERE number IN (1, 3, 19, 22) ORDER BY 1, 2, 3;
SELECT from_column, to_column FROM saved JOIN ree_dependencies USING (rule_id) WHERE number = 1 ORDER BY 1;
SELECT ree_add_rule('orders o: true -> (o.total = (o.net + COALESCE(o.tax, 0)))', 'typed') = rule_id AS is_same_rule
FROM saved WHERE number = 1;

-- Neither DateStyle nor TimeZone changes a saved rule.
SET TimeZone = 'Asia/Tokyo';
SELECT ree_add_rule('orders: -> shipped::date = placed', 'tokyo') AS in_memory,
       ree_add_rule('orders a, orders b: a.id = b.id -> count(*) = (a.shipped::date = a.placed)::int', 'tokyo') AS by_sql \gset
SET TimeZone = 'UTC';
SET DateStyle = 'German, DMY';
SELECT support, violations FROM ree_check('tokyo', save => false);
SELECT * FROM ree_measure('orders: -> shipped::date = placed');
SELECT status, count(*) FROM ree_check('typed', save => false) GROUP BY 1;
SET DateStyle = 'ISO, MDY';

-- Export, import and the pattern format keep each rule.
SELECT ree_import(ree_export('typed'), 'copy', recount => true);
SELECT rule, meaning, support, violations FROM ree_rules WHERE ruleset = 'typed'
EXCEPT SELECT rule, meaning, support, violations FROM ree_rules WHERE ruleset = 'copy';
SELECT rule
FROM (SELECT rule FROM saved JOIN ree_rules USING (rule_id) WHERE number <= 20 OFFSET 0) r, ree_to_pattern(rule) f
WHERE ree_from_pattern(f.relations, f.p, f.q, f.p_pattern, f.q_pattern) <> rule;
SELECT * FROM ree_to_pattern($$t: lower(a) = _ AND b IN (1, 2) -> c = d * _$$);
SELECT verdict, reason, support, violations
FROM examples, ree_explain(rule) WHERE number IN (1, 18) ORDER BY number;

-- The exported constraints refuse the rows that violate their rules.
CREATE TABLE guarded (n text, city text, zip text);
SELECT count(ree_add_rule(rule)) FROM unnest(ARRAY[
    $$guarded: n ~ '^[0-9]+$' -> n::int > 0$$, 'guarded: UNIQUE NULLS NOT DISTINCT (lower(city), zip)',
    'guarded: -> zip::date <= current_date']) rule;
SELECT ree_export('guarded', 'constraints') AS script \gset
SELECT line[1] FROM regexp_matches(:'script', '(CHECK.*| ON expressions.guarded \(.*|.*cannot.*)', 'gn') line;
:script
INSERT INTO guarded VALUES ('none', 'Rome', NULL);
\set VERBOSITY sqlstate
INSERT INTO guarded VALUES ('0', 'Oslo', NULL);
INSERT INTO guarded VALUES ('1', 'ROME', NULL);
\set VERBOSITY default

-- Wildcards inside expressions take the constants of a tableau.
SELECT ree_import($${"format": "ree", "version": 1, "ruleset": "templates", "rules": [
    {"rule": "orders: mode = _ -> total = net * _", "tableau": [{"constants": ["air", "1.1"]}, {"constants": ["bus", "1.2"]}]},
    {"rule": "orders: lower(city) = _ -> net BETWEEN _ AND _",
     "tableau": [{"constants": ["rome", "10", "25"]}, {"constants": ["oslo", "0", "5"]}]},
    {"rule": "orders: lower(city) = _ -> left(zip, 2) = _", "tableau": [{"constants": ["rome", "00"]}, {"constants": ["oslo", "01"]}]},
    {"rule": "orders o, lines l: o.id = l.order_id AND o.mode = _ -> count(*) = _",
     "tableau": [{"constants": ["air", "2"]}, {"constants": ["bus", "1"]}]}]}$$);
SELECT rule, support, violations, run_query(ree_sql(rule_id)) AS by_sql,
       ARRAY(SELECT row_key ->> 'id' FROM ree_violations(rule_id)) AS violating
FROM ree_check('templates', save => false) ORDER BY rule_id;
SELECT ree_import(ree_export('templates'), 'templates again', recount => true);

-- An error in one expression fails only its rule, whether it is counted in memory or by SQL.
SELECT count(ree_add_rule(rule, 'failing')) FROM unnest(ARRAY[
    'parts: -> 10 / price > 1', 'parts: id > 0 -> 20 / price > 1', 'parts: price <> 0 -> 20 / price > 1',
    'parts a, parts b: a.id < b.id -> a.price / b.price < 1', 'parts a, parts b: a.id < b.id -> a.price + b.price > 0']) rule;
INSERT INTO parts VALUES (3, 0, 'free');
SELECT rule, status, detail FROM ree_check('failing', save => false) ORDER BY rule_id;

-- Discovery over expressions.
CREATE TABLE towns AS
SELECT i AS id, CASE WHEN i % 3 = 0 THEN upper('town' || i % 20) ELSE 'town' || i % 20 END AS city,
       i % 20 % 4 || '-' || i AS code, i % 7 AS net, i % 5 AS tax, i % 7 + i % 5 + (i % 7 = 0)::int AS total,
       i % 7 > 0 AS is_taxed, json_build_object('size', i % 20 % 2) AS payload
FROM generate_series(1, 600) i;
SELECT rule, support, violations
FROM ree_discover('towns', columns => ARRAY['lower(city)', 'left(code, 1)', $$payload ->> 'size'$$], predicates => '{equal}');
SELECT rule, status FROM ree_check('towns', only_accepted => false, save => false) ORDER BY 1;
SELECT verdict FROM ree_explain('towns a, towns b: lower(a.city) = lower(b.city) -> left(a.code, 1) = left(b.code, 1)');
SELECT rule, support, violations
FROM ree_discover('towns', consequences => ARRAY['total = net + tax'], preconditions => '{is_taxed}', save => false);
SELECT rule, support, violations
FROM ree_discover('towns', consequences => '{is_taxed}', preconditions => ARRAY['net IN (1, 2, 3)'], save => false);
SELECT rule, support, violations
FROM ree_discover('towns', consequences => '{is_taxed}', preconditions => ARRAY['net > 2'], save => false);
SELECT rule, support, violations
FROM ree_discover('towns', columns => '{net}', consequences => ARRAY['net * 2 > 6'], preconditions => ARRAY['net >= 5'],
                  reduce => false, save => false);
-- A rule that only restates the definition of an expression is left out.
SELECT rule FROM ree_discover('towns', columns => ARRAY['city', 'lower(city)', 'left(code, 1)'], save => false);
SELECT * FROM ree_discover('towns', columns => ARRAY['sum(net)']);
\pset format aligned

-- Errors give a position and a hint.
SELECT ree_measure('orders: -> quantity > 5');
SELECT ree_measure('orders: -> quantity * 2 > 5');
SELECT ree_measure('orders: -> quantity::int > 5');
SELECT ree_measure($$orders: -> net LIKE '1%'$$);
SELECT ree_measure('orders: -> net + tax');
SELECT ree_measure('orders: -> lenght(zip) = 3');
SELECT ree_measure('orders: -> length(zipp) = 3');
SELECT ree_measure($$orders: -> net IN (1, 'two')$$);
SELECT ree_measure($$orders: -> tags -> 'a' IS NULL$$);
SELECT ree_measure('orders: net < 0 -> false');
SELECT ree_measure('orders: -> net = lag(net) OVER ()');
SELECT ree_measure('orders: -> total = sum(net)');
SELECT ree_measure('orders o, lines l: count(*) > 1 -> o.id = l.order_id');
SELECT ree_measure('orders o, lines l: o.id = l.order_id -> o.total = sum(l.amount) + l.quantity');
SELECT ree_measure('orders o, lines l: o.id = l.order_id -> o.net < avg(l.amount) + stddev(l.amount)');
SELECT ree_measure('orders: UNIQUE (payload)');
SELECT ree_measure('orders: -> net' || repeat(' + 1', 200) || ' > 0');
SELECT ree_measure('orders: -> net IN (0' || repeat(', 1', 10000) || ')');
SELECT * FROM ree_measure('orders: -> net' || repeat(' + 1', 100) || ' IN (0' || repeat(', 110', 5000) || ')');

SELECT count(ree_delete_ruleset(ruleset))
FROM unnest('{typed,tokyo,copy,guarded,templates,templates again,failing,towns}'::text[]) ruleset;
SET client_min_messages = warning;
DROP SCHEMA expressions CASCADE;

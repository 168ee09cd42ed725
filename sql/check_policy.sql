-- When ree_check fails a rule: by its tolerance, on any new violation, or by its usual rate.
CREATE SCHEMA check_policy;
SET search_path = check_policy, public;
\pset format unaligned
\pset footer off

-- One row in 50 has a negative amount.
CREATE TABLE payments (id int PRIMARY KEY, method text, due_days int, amount int);
CREATE PROCEDURE insert_payments(row_count int, period int DEFAULT 50) LANGUAGE sql AS $$
    INSERT INTO payments
    SELECT id, CASE id % 2 WHEN 0 THEN 'card' ELSE 'invoice' END, 30 * (id % 2), CASE id % period WHEN 0 THEN -1 ELSE 9 END
    FROM generate_series((SELECT count(*) FROM payments) + 1, (SELECT count(*) FROM payments) + row_count) AS id
$$;
CALL insert_payments(5000);
SELECT ree_add_rule('payments: -> amount > 0') AS usual \gset
SELECT ree_add_rule('payments: -> amount >= 0', tolerance => 0) AS strict \gset
SELECT ree_add_rule($$payments: method = 'card' -> due_days = 0$$) AS exact \gset
CREATE VIEW results AS SELECT rule, status, new_rows, detail FROM ree_check('payments') ORDER BY rule_id;

CALL insert_payments(500);
UPDATE payments SET due_days = 1 WHERE id = 2;
TABLE results;
SELECT count(*) AS listed_as_new FROM ree_violations(:usual) WHERE is_new;
UPDATE payments SET due_days = 0 WHERE id = 2;
SELECT ree_delete_rule(:strict);

-- A bad load keeps failing under later good ones, until it is corrected.
BEGIN;
CALL insert_payments(200, period => 5);
TABLE results;
CALL insert_payments(20000);
SELECT status FROM results LIMIT 1;
UPDATE payments SET amount = 9 WHERE id BETWEEN 5501 AND 5700;
SELECT status FROM results LIMIT 1;
ROLLBACK;
-- An acknowledged rate is ordinary while it lasts.
BEGIN;
CALL insert_payments(200, period => 5);
SELECT ree_acknowledge(:usual);
CALL insert_payments(200, period => 5);
SELECT status FROM results LIMIT 1;
CALL insert_payments(20000);
SELECT status FROM results LIMIT 1;
CALL insert_payments(200, period => 5);
SELECT status FROM results LIMIT 1;
ROLLBACK;
-- Loads that are each a little worse add up.
BEGIN;
CALL insert_payments(30, period => 8);
SELECT status FROM results LIMIT 1;
DO $$ BEGIN
    FOR night IN 1 .. 30 LOOP
        CALL insert_payments(30, period => 8);
        IF EXISTS (SELECT FROM results WHERE status = 'new') THEN RETURN; END IF;
    END LOOP;
    RAISE 'the decay was not detected';
END $$;
ROLLBACK;

-- A load of other kinds of rows is ordinary, and one without a column is not.
BEGIN;
INSERT INTO payments SELECT id, 'invoice', 30, 9 FROM generate_series(10001, 13000) AS id;
SELECT status FROM results OFFSET 1;
SELECT status FROM ree_check('payments', recent => 'id > 10000') WHERE rule_id = :exact;
UPDATE payments SET method = NULL WHERE id > 10000;
SELECT status, detail FROM ree_check('payments', recent => 'id > 10000') WHERE failed;
ROLLBACK;

-- On a large table, a check of recent rows reads the others only for their keys. Its results are
-- those of a view on the table, which is read whole.
CREATE TABLE events AS
SELECT id, id % 20011 AS zip, (id % 20011 / 7 + (id % 53 = 0)::int)::numeric AS city, id % 997 AS meter,
       id / 997 - 9 * (id % 101 = 0)::int AS reading, id - (id % 89 = 0)::int * 55000 AS serial, nullif(id % 13, 0) AS kind
FROM generate_series(1, 60000) AS id;
CREATE TABLE kinds AS SELECT generate_series(1, 11) AS kind;
CREATE VIEW event_view AS TABLE events;
SELECT count(ree_add_rule(format(rule, source), source))
FROM unnest('{events,event_view}'::text[]) AS source, unnest(ARRAY[
    '%s: -> reading > 55 OR kind < 9',
    '%s: UNIQUE (serial)',
    '%s: kind REFERENCES kinds (kind)',
    '%1$s a, %1$s b: a.zip = b.zip -> a.city = b.city',
    '%1$s a, %1$s b: a.meter = b.meter AND a.kind = b.kind -> a.zip = b.zip',
    '%1$s a, %1$s b: a.zip = b.zip AND a.kind = 3 AND b.kind = 3 -> a.city = b.city',
    '%1$s a, %1$s b: a.meter = b.meter AND a.id < b.id -> a.reading <= b.reading',
    '%1$s a, %1$s b: a.id < b.id -> a.serial <= b.serial']) AS rule;
INSERT INTO events SELECT id + 60000, zip % 300, city + 0.0, meter, reading + 60, serial + 50000, kind FROM events WHERE id <= 1500;
CREATE TABLE recent_results AS
SELECT source, replace(rule, source, 'T') AS rule, status, support, violations, exceptions, new_rows
FROM unnest('{events,event_view}'::text[]) AS source, ree_check(source, recent => 'id > 59500');
SELECT count(*) AS rules, count(*) FILTER (WHERE exceptions > 0) AS with_exceptions,
       count(*) FILTER (WHERE source_count = 2) AS with_equal_results
FROM (SELECT exceptions, count(*) AS source_count FROM recent_results
      GROUP BY rule, status, support, violations, exceptions, new_rows) AS results;
SELECT ruleset, count(*) FILTER (WHERE total_covered_rows IS NULL) AS incremental
FROM ree_checks WHERE ruleset LIKE 'event%' GROUP BY 1 ORDER BY 1;
DELETE FROM events WHERE id < 30000;
SELECT status FROM ree_check('events', recent => 'id BETWEEN 59001 AND 59001') WHERE rule LIKE '%reading > 55%';

SELECT count(ree_delete_ruleset(ruleset)) FROM unnest('{payments,events,event_view}'::text[]) ruleset;
SET client_min_messages = warning;
DROP SCHEMA check_policy CASCADE;

-- What people do around a failure: they repeat checks, correct rows, load again and acknowledge.
CREATE SCHEMA watch_reruns;
SET search_path = watch_reruns, public;
\pset format unaligned
\pset footer off

-- ree_check() would check the sets that earlier tests have left.
DO $$ BEGIN
    PERFORM ree_delete_ruleset(ruleset)
    FROM (SELECT ruleset, owner FROM ree_rules UNION SELECT ruleset, owner FROM ree_runs) AS sets WHERE owner = current_user;
END $$;

CREATE FUNCTION draw(id int, salt int, size int) RETURNS int
RETURN ('x' || left(md5(id || ':' || salt), 7))::bit(28)::int % size;
CREATE TABLE bills (id int PRIMARY KEY, day date, total int, terminal int, guests int, remark text);
CREATE TABLE items (bill_id int REFERENCES bills, price int);
CREATE TABLE terminals AS SELECT i AS id, 'terminal ' || i AS name FROM generate_series(1, 9) i;
CREATE PROCEDURE insert_load(n int) BEGIN ATOMIC
    INSERT INTO bills
    SELECT id, date '2024-01-01' + n, 300 + draw(id, 1, 200) + draw(id, 2, 200) + draw(id, 3, 200),
           1 + (draw(id, 4, 5) > 0)::int, 1 + (draw(id, 5, 5) = 0)::int, CASE WHEN draw(id, 6, 10) > 0 THEN 'paid' END
    FROM generate_series(100 * n, 100 * n + 49) AS id;
    INSERT INTO items SELECT id, 100 + draw(id, i, 200) FROM generate_series(100 * n, 100 * n + 49) AS id, generate_series(1, 3) AS i;
END;
DO $$ BEGIN FOR n IN 0 .. 19 LOOP CALL insert_load(n); END LOOP; END $$;
-- It prints no advice on the arguments of ree_discover.
SELECT count(*) > 0 AS is_watched FROM ree_watch_schema('watch_reruns');
SELECT summary FROM ree_rules WHERE ruleset = 'terminals' AND rule !~ 't0\.' ORDER BY 1;
CREATE VIEW failures AS
SELECT ruleset, summary, c.status, regexp_replace(detail, 'rule \d+', 'rule N') AS detail
FROM ree_check() WITH ORDINALITY c JOIN ree_rules USING (rule_id)
WHERE failed ORDER BY ordinality;
-- A watch reads the clock in its own time zone.
CREATE PROCEDURE advance_clock() BEGIN ATOMIC
    UPDATE ree_store.watches SET time_zone = '<+48>-48' WHERE ruleset = 'bills';
END;

-- A repeated check is no missing load, but a night without one is.
CALL insert_load(20);
TABLE failures;
CALL insert_load(21);
TABLE failures;
TABLE failures;
BEGIN;
UPDATE bills SET day = NULL WHERE id BETWEEN 2100 AND 2130;
TABLE failures;
CALL advance_clock();
-- It is not the cause of the older failure.
TABLE failures;
ROLLBACK;

-- The cause of a wrong sum is in another table's set, whichever set is checked first.
CALL insert_load(22);
UPDATE items SET price = price * 100 WHERE bill_id >= 2200;
SELECT regexp_replace(detail, 'rule \d+', 'rule N') AS detail FROM ree_check('bills') WHERE failed;
TABLE failures;
UPDATE items SET price = price / 100 WHERE bill_id >= 2200;
TABLE failures;
-- Old rows that break it are not called new, also when the check is repeated.
CALL insert_load(23);
UPDATE items SET price = price + 1 WHERE bill_id < 20;
TABLE failures;
TABLE failures;
UPDATE items SET price = price - 1 WHERE bill_id < 20;
TABLE failures;

-- A check of all rows may follow checks of recent ones.
BEGIN;
CALL insert_load(24);
SELECT rule FROM ree_check('bills', recent => 'id >= 2400') WHERE failed;
SELECT rule FROM ree_check('bills') WHERE failed;
ROLLBACK;

-- Loads that always have the same size leave no room for chance.
BEGIN;
CREATE TABLE readings AS SELECT date '2024-01-01' + i / 12 AS day, i % 12 AS sensor FROM generate_series(0, 359) i;
SELECT count(*) > 0 AS is_watched FROM ree_watch('readings');
INSERT INTO readings SELECT '2024-01-31', i FROM generate_series(0, 5) i;
UPDATE ree_store.watches SET time_zone = '<+48>-48' WHERE ruleset = 'readings';
TABLE failures;
ROLLBACK;

-- An update is judged by what it changes, and not by which rows it selects.
BEGIN;
UPDATE bills SET guests = 2 WHERE terminal = 1 AND guests = 1;
TABLE failures;
ROLLBACK;
BEGIN;
UPDATE bills SET guests = 3 - guests WHERE remark IS NULL;
TABLE failures;
UPDATE bills SET remark = NULL WHERE id % 10 = 0;
TABLE failures;
ROLLBACK;

-- A deleted load may be loaded again, and so may a lost table.
BEGIN;
DO $$ BEGIN FOR n IN 24 .. 40 LOOP CALL insert_load(n); PERFORM FROM failures; END LOOP; END $$;
-- A job whose checks have each found a load expects one, however soon. A report does not.
SAVEPOINT loaded;
SELECT count(*) AS unsaved_failures FROM ree_check('bills', save => false) WHERE failed;
TABLE failures;
ROLLBACK TO loaded;
DELETE FROM items WHERE bill_id >= 4000;
DELETE FROM bills WHERE id >= 4000;
TABLE failures;
CALL insert_load(40);
TABLE failures;
-- The check that follows a failure expects no load in the other tables either.
CREATE TABLE saved_items AS TABLE items;
CALL insert_load(41);
INSERT INTO saved_items SELECT * FROM items WHERE bill_id >= 4100;
TRUNCATE items;
TABLE failures;
INSERT INTO items TABLE saved_items;
TABLE failures;
CALL insert_load(42);
TABLE failures;
ROLLBACK;

-- A lookup table is too small for a backtest.
BEGIN;
UPDATE terminals SET name = NULL;
TABLE failures;
TRUNCATE terminals;
TABLE failures;
ROLLBACK;

-- Accepting a failing rule says that its new offenders become known, and only then.
BEGIN;
UPDATE bills SET total = total + 1 WHERE id < 20;
SELECT rule_id AS sum_id FROM ree_rules WHERE ruleset = 'bills' AND kind = 'aggregate' \gset
\set VERBOSITY terse
SELECT ree_accept(:sum_id);
SELECT ree_accept(rule_id) FROM ree_rules WHERE ruleset = 'bills' AND summary = 'total IS NOT NULL';
\set VERBOSITY default
SELECT status, exceptions FROM ree_check('bills') WHERE rule_id = :sum_id;
ROLLBACK;

-- Failures can be acknowledged one by one after a column is dropped. A user's own rule stays.
DROP PROCEDURE insert_load;
ALTER SEQUENCE ree_rule_ids RESTART 3000001;  -- for the sake of the messages
SELECT ree_add_rule('bills: -> guests < 100');
ALTER TABLE bills DROP guests;
SELECT bool_and(ree_acknowledge(rule_id) = (rule_id <> 3000001)::int) AS is_acknowledged FROM ree_check('bills') WHERE failed;
TABLE failures;
SELECT ree_delete_rule(3000001);

-- A dropped table is one failure, which cannot be acknowledged.
DROP TABLE terminals;
SELECT count(*) > 1 AS has_effects, count(*) FILTER (WHERE detail NOT LIKE 'Follows from%') AS causes
FROM failures WHERE ruleset = 'terminals';
SET client_min_messages = error;
SELECT ree_acknowledge('terminals');

SELECT count(ree_delete_ruleset(ruleset)) FROM ree_watches WHERE ruleset IN ('bills', 'items', 'terminals');
DROP SCHEMA watch_reruns CASCADE;

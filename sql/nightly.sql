-- ree_check and ree_violations.
CREATE SCHEMA nightly;
SET search_path = nightly, public;
ALTER SEQUENCE ree_rule_ids RESTART 2000001;

CREATE TABLE orders (id int PRIMARY KEY, zip text, city text, amount int, placed date);
INSERT INTO orders
SELECT i, 'z' || i % 10, 'c' || i % 5, i, current_date - 100 FROM generate_series(1, 200) i;
UPDATE orders SET city = 'typo' WHERE id = 7;
CREATE TABLE zips AS SELECT DISTINCT zip FROM orders;

SELECT ree_add_rule('orders a, orders b: a.zip = b.zip -> a.city = b.city', tolerance => 0) AS fd,
       ree_add_rule('orders: -> amount > 0') AS positive,
       ree_add_rule('orders: zip REFERENCES zips (zip)') AS known_zip \gset
CREATE VIEW tonight AS
SELECT rule_id % 10 AS id, status, failed, violations, exceptions, new_rows, detail FROM ree_check('orders');
SELECT * FROM ree_check('nightly.orders');

-- A new violation is seen even when an old one goes, and stays new until it is acknowledged.
UPDATE orders SET city = CASE id WHEN 7 THEN 'c2' ELSE 'typo' END WHERE id IN (7, 17);
TABLE tonight;
TABLE tonight;
SELECT ree_acknowledge('orders');
TABLE tonight;

-- Rows to blame come first, the new ones before the known, and they join to the table.
INSERT INTO orders VALUES (201, 'z3', 'wrong', -5, current_date), (202, 'z77', 'c1', 1, current_date);
SELECT * FROM ree_violations(:fd, max_rows => 4);
SELECT o.id, o.city FROM ree_violations(:fd) v JOIN orders o ON o.id = (v.row_key ->> 'id')::int
WHERE v.is_new;
SELECT count(*), count(*) FILTER (WHERE blamed) AS blamed, sum(conflicts) FROM ree_violations(:fd);
SELECT * FROM ree_violations('zips: -> zip < ''z8''');

-- A tolerance, as a count and as a fraction, and an exception.
SELECT ree_set_tolerance(:fd, 1), ree_set_tolerance(:positive, 0.004), ree_add_exception(:known_zip, '{"zip": "z77"}');
TABLE tonight;
SELECT ree_set_tolerance(:fd, 0), ree_set_tolerance(:positive, 0.005);
TABLE tonight;
SELECT ree_acknowledge(:fd, :positive), ree_set_tolerance(:positive, 0);

-- Recent rows are judged against all the others, even when they outvote them.
DELETE FROM orders WHERE id > 200;
INSERT INTO orders SELECT i, 'z4', 'usurper', 1, current_date FROM generate_series(301, 330) i;
INSERT INTO orders VALUES (331, 'z7', 'c2', 1, current_date);
SELECT status, support, violations, exceptions, new_rows FROM ree_check('orders', recent => $$placed > now() - interval '2 days'$$);
SELECT status, support, violations, exceptions, new_rows FROM ree_check('orders', recent => 'id >= 331 AND amount = 1');
SELECT status, support, detail FROM ree_check('orders', recent => $$placed > 'tomorrow'$$);
DELETE FROM orders WHERE id > 200;

-- A load that leaves a column NULL lowers the violations, and is an alarm all the same.
BEGIN;
UPDATE orders SET city = NULL;
TABLE tonight;
SELECT count(*) FILTER (WHERE failed) FROM ree_check('orders', max_drop => 1);
ROLLBACK;
BEGIN;
INSERT INTO orders SELECT i, 'z1', 'c1', NULL, current_date FROM generate_series(401, 410) i;
SELECT count(*) FROM tonight WHERE failed;
SELECT status, detail FROM ree_check('orders', recent => 'id > 400') WHERE failed;
INSERT INTO orders SELECT i, 'z1', 'c1', NULL, current_date FROM generate_series(411, 500) i;
SELECT status, detail FROM tonight WHERE failed;
ROLLBACK;
-- So is a loss of rows that came after the baseline.
BEGIN;
INSERT INTO orders SELECT i, 'z1', 'c1', 1, current_date FROM generate_series(401, 600) i;
SELECT count(*) FROM tonight WHERE failed;
DELETE FROM orders WHERE id > 400;
TABLE tonight;
TRUNCATE orders;
TABLE tonight;
ROLLBACK;

-- A rule whose table or column is gone, or has another type, does not stop the others.
BEGIN;
DROP TABLE zips;
SAVEPOINT with_city;
ALTER TABLE orders DROP city;
TABLE tonight;
ROLLBACK TO with_city;
ALTER TABLE orders ALTER amount TYPE uuid USING NULL;
TABLE tonight;
DROP TABLE orders;
SELECT status, count(*) FROM tonight GROUP BY status;
ROLLBACK;

-- Discovered rules are checked too, against their saved counts until they have a baseline.
SELECT rule_id AS found FROM ree_discover('orders', consequences => '{city}', predicates => '{equal}', ruleset => 'found') \gset
BEGIN;
UPDATE orders SET city = NULL WHERE id > 100;
SELECT status, detail FROM ree_check('found');
ROLLBACK;
UPDATE orders SET city = 'typo' WHERE id = 8;
SELECT status, exceptions, new_rows FROM ree_check('found');
SELECT count(*) FROM ree_check('found', only_accepted => true);
SELECT ree_reject(:found);
SELECT count(*) FROM ree_check('found');

-- The history is bounded, and save => false adds nothing to it.
SET ree.check_history = 3;
SELECT count(*) FROM tonight;
BEGIN READ ONLY;
SELECT count(*) FROM ree_check('orders', save => false);
SELECT count(*) FROM ree_check('orders');
ROLLBACK;
SELECT status, exceptions, covered_rows, table_rows, recent FROM ree_checks WHERE rule_id = :fd ORDER BY checked_at;

-- A rule that its owner may no longer read fails, and shows nothing. Others' checks leave no trace.
CREATE ROLE regress_ree_checker;
GRANT USAGE ON SCHEMA nightly TO regress_ree_checker;
GRANT SELECT (amount, city) ON orders TO regress_ree_checker;
SET ROLE regress_ree_checker;
SELECT rule, status FROM ree_check('orders');
SELECT count(ree_add_rule(rule, 'mine')) FROM unnest('{"orders: -> amount > 1", "orders: -> city <> ''typo''"}'::text[]) rule;
RESET ROLE;
REVOKE SELECT (city) ON orders FROM regress_ree_checker;
SET ROLE regress_ree_checker;
SELECT rule, status, violations, saved_violations, detail FROM ree_check('mine');
SELECT ree_delete_ruleset('mine');
RESET ROLE;
DROP OWNED BY regress_ree_checker;
DROP ROLE regress_ree_checker;

-- One value in nine of ten rows
CREATE TABLE skewed AS SELECT i % 10 = 0 AS rare, i % 50000 = 1 AS odd FROM generate_series(1, 100000) i;
SELECT * FROM ree_violations('skewed a, skewed b: a.rare = b.rare -> a.odd = b.odd', 3);

SELECT ree_check('nothing');
SELECT ree_check('orders', recent => 'plased > ''today''');
SELECT ree_check('orders', recent => 'id > (SELECT 1)');
SELECT ree_check('orders', recent => 'id > 1; SELECT 1');
SELECT ree_check('orders', recent => 'true');
SELECT ree_check('orders', max_drop => 10);
SELECT ree_violations(:fd, -1);
SELECT ree_violations(0);

SELECT ree_delete_ruleset('orders'), ree_delete_ruleset('found');
SET client_min_messages = warning;
DROP SCHEMA nightly CASCADE;

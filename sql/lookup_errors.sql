-- A rule across tables leads to repairs, on the side that the evidence points to.
CREATE SCHEMA lookup_errors;
SET search_path = lookup_errors, public;
SET client_min_messages = warning;
-- `tier` has two values, and `price` one for each product. Most products have one line.
CREATE TABLE products AS
SELECT i AS product_id, CASE WHEN i % 8 = 0 THEN 1.99 ELSE 0.99 END AS tier, (10 + i / 100.0)::numeric(8, 2) AS price
FROM generate_series(1, 1500) i;
ALTER TABLE products ADD PRIMARY KEY (product_id);
CREATE TABLE lines AS
SELECT i AS id, p.* FROM generate_series(1, 2000) i JOIN products p ON product_id = 1 + abs(hashint4(i)) % 1500 ORDER BY i;
ALTER TABLE lines ADD PRIMARY KEY (id), ADD FOREIGN KEY (product_id) REFERENCES products;
CREATE TABLE original AS TABLE lines;
CREATE VIEW repairs AS
SELECT column_name, status, count(*) AS cell_count, count(*) FILTER (WHERE new_value = to_jsonb(o) ->> column_name) AS restored_count
FROM ree_repair('lines') JOIN original o ON id = (row_key ->> 'id')::int GROUP BY 1, 2 ORDER BY 1, 2;
CREATE VIEW errors AS
SELECT column_name, count(*) AS cell_count, count(*) FILTER (WHERE suggestion = to_jsonb(o) ->> column_name) AS restored_count
FROM ree_errors('lines', related => '{products}') JOIN original o ON id = (row_key ->> 'id')::int GROUP BY 1 ORDER BY 1;

-- The DETAIL says why no rule applies.
TABLE repairs;
SELECT ree_add_rule('lines: UNIQUE (id)', 'lookups') > 0 AS added;
TABLE repairs;

-- A saved lookup is evidence, although the bad load hides it from a new search.
BEGIN;
SELECT count(*) > 0 AS saved FROM ree_discover('lines', related => '{products}', ruleset => 'lookups');
UPDATE lines SET tier = tier * 100 WHERE id > 1960;
TABLE errors;
ROLLBACK;

SELECT count(ree_add_rule(format('lines l, products p: l.product_id = p.product_id -> l.%1$s = p.%1$s', name), 'lookups'))
FROM unnest('{tier,price}'::text[]) name;

-- A bad load in the newest rows, and one that later rows follow.
BEGIN;
UPDATE lines SET tier = tier * 100 WHERE id > 1960;
TABLE errors;
TABLE repairs;
UPDATE lines SET tier = 0 WHERE id BETWEEN 1001 AND 1040;
TABLE repairs;
ROLLBACK;
BEGIN;
UPDATE lines SET price = price * 100 WHERE id > 1960;
TABLE errors;
TABLE repairs;
ROLLBACK;

-- The lines of one order share their tier, and do not confirm each other if all of them are wrong.
BEGIN;
ALTER TABLE lines ADD order_id int;
UPDATE lines SET order_id = 2 * (id / 10) + (tier > 1)::int;
UPDATE lines SET tier = tier * 100 WHERE id > 1960;
TABLE repairs;
ROLLBACK;

-- A wrong row of the lookup table changes no line.
BEGIN;
UPDATE products SET tier = tier * 100 WHERE product_id <= 20;
UPDATE products SET price = price * 100 WHERE product_id BETWEEN 21 AND 40;
TABLE errors;
TABLE repairs;
ROLLBACK;

-- Nor does a new price list.
BEGIN;
UPDATE products SET tier = tier + 0.3;
TABLE repairs;
ROLLBACK;
BEGIN;
UPDATE products SET tier = 1.99 WHERE product_id <= 100;
TABLE repairs;
ROLLBACK;

SELECT ree_delete_ruleset('lookups');
DROP SCHEMA lookup_errors CASCADE;

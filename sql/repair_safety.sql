-- ree_repair overwrites no value that may be right.
CREATE SCHEMA repair_safety;
SET search_path = repair_safety, public;
SET client_min_messages = warning;
CREATE FUNCTION plan_repair(source regclass) RETURNS TABLE (cell text, status text) LANGUAGE sql AS $$
SELECT format('%s %s: %s -> %s', row_key ->> 'id', column_name, old_value, new_value), status
FROM ree_repair(source, min_probability => 0.6) ORDER BY 1 $$;
CREATE TABLE base AS
SELECT i AS id, i % 50 AS product, (10 + i % 50)::numeric(8, 2) AS price, date '2026-01-01' + i / 50 AS day
FROM generate_series(1, 5000) i;

-- A nightly repair keeps a new price, and still repairs an older error.
CREATE TABLE orders AS TABLE base;
ALTER TABLE orders ADD PRIMARY KEY (id);
UPDATE orders SET price = 999 WHERE id = 2507;
SELECT ree_add_rule('orders a, orders b: a.product = b.product -> a.price = b.price', 'safety') > 0 AS added;
DO $$ BEGIN FOR night IN 1..5 LOOP
    INSERT INTO orders VALUES (5000 + night, 7, 19.99, date '2026-05-01' + night);
    PERFORM FROM ree_repair('orders', apply => true);
END LOOP; END $$;
SELECT price, count(*) FROM orders WHERE product = 7 GROUP BY 1 ORDER BY 1;

-- Successive prices (1), a promotion (2), a former price (3), an overlap (4), an error that a later
-- row refutes (5) and an error within a new price (7).
INSERT INTO orders SELECT 6000 + 10 * product + n, product, price, date '2026-06-01' + n::int
FROM (VALUES (1, '{1.1,1.2,1.3}'::numeric[]), (2, '{2.1,2.1,2.1,12,12,12,12}'), (4, '{4.1,14,4.1,4.1}'),
             (5, '{5.1,15}'), (7, '{7.1,19.99}')) AS v (product, prices),
     unnest(prices) WITH ORDINALITY AS p (price, n);
UPDATE orders SET price = 3.1 WHERE id IN (3, 53);
SELECT count(*) > 0 AS applied FROM ree_repair('orders', apply => true, min_probability => 0.6);
SELECT product, array_agg(price ORDER BY id) FROM orders WHERE id > 6000 OR id IN (3, 53) GROUP BY 1 ORDER BY 1;

-- Time takes precedence over the key: row 9000 is a backfill, and row 0 is the newest.
CREATE TABLE by_time AS TABLE base;
ALTER TABLE by_time ADD PRIMARY KEY (id);
INSERT INTO by_time VALUES (9000, 1, 1.1, '2026-02-01'), (0, 2, 2.1, '2026-06-01');
-- Without a time, the key orders the rows, wherever an UPDATE has moved them. A date that is
-- unrelated to the insertion order does not.
CREATE TABLE by_key AS SELECT id, product, price, date '1950-01-01' + abs(hashint4(id)) % 9000 AS born FROM base;
ALTER TABLE by_key ADD PRIMARY KEY (id);
INSERT INTO by_key VALUES (9000, 2, 2.1, '1960-01-01');
UPDATE by_key SET price = CASE id WHEN 2501 THEN 1.1 ELSE price END WHERE id IN (2501, 2, 52, 102);
-- With a random key, the physical position does.
CREATE TABLE by_position AS
SELECT md5(id::text)::uuid AS id, product, CASE id WHEN 2501 THEN 1.1 WHEN 4952 THEN 2.1 ELSE price END AS price FROM base;
ALTER TABLE by_position ADD PRIMARY KEY (id);
SELECT count(ree_add_rule(format('%1$s a, %1$s b: a.product = b.product -> a.price = b.price', name), 'safety'))
FROM unnest('{by_time,by_key,by_position}'::text[]) name;
SELECT name, p.* FROM unnest('{by_time,by_key,by_position}'::regclass[]) name, plan_repair(name) p;

-- The same holds for a lookup and for a constant rule. A new list price rewrites no old order.
CREATE TABLE list AS SELECT DISTINCT product, CASE product WHEN 9 THEN 9.1 ELSE price END AS price FROM base;
CREATE TABLE sales AS TABLE base;
ALTER TABLE sales ADD PRIMARY KEY (id);
UPDATE sales SET price = 1.1 WHERE id = 2501;
INSERT INTO sales VALUES (9000, 1, 1.2, '2026-06-01');
SELECT ree_add_rule('sales s, list l: s.product = l.product -> s.price = l.price', 'lookup') > 0 AS added;
SELECT * FROM plan_repair('sales') WHERE status = 'would repair' OR cell LIKE '9000%';
SELECT ree_delete_ruleset('lookup'), ree_add_rule('sales: product = 1 -> price = 11', 'safety') > 0 AS added;
SELECT * FROM plan_repair('sales');

-- A misspelling in the newest row is repaired, until the same value arrives again.
CREATE TABLE accounts AS SELECT i AS id, i % 20 AS tier, md5((i % 20)::text) || ' Basic' AS plan FROM generate_series(1, 2000) i;
ALTER TABLE accounts ADD PRIMARY KEY (id);
SELECT ree_add_rule('accounts a, accounts b: a.tier = b.tier -> a.plan = b.plan', 'safety') > 0 AS added;
DO $$ BEGIN FOR night IN 1..4 LOOP
    INSERT INTO accounts VALUES (2000 + night, 1, md5('1') || ' Basis');
    PERFORM FROM ree_repair('accounts', apply => true);
END LOOP; END $$;
SELECT id, right(plan, 5) FROM accounts WHERE id > 2000 ORDER BY id;

-- A placeholder or a sentinel in the precondition forms no group.
CREATE TABLE homes AS
SELECT i AS id, CASE WHEN i > 5000 THEN ('{"",N/A,00000}'::text[])[1 + i % 3] ELSE (10000 + i % 100)::text END AS zip,
       md5(CASE WHEN i = 2501 THEN -1 WHEN i <= 5000 THEN i % 100 WHEN i % 50 = 0 THEN i % 97 ELSE 1 END::text) AS city
FROM generate_series(1, 5600) i;
-- Neither a placeholder nor a default replaces a real value, and a real value replaces a placeholder.
CREATE TABLE shops AS
SELECT i AS id, i % 100 AS zip,
       CASE WHEN i % 100 < 5 AND i > 100 OR i = 2550 THEN 'TBD' WHEN i % 100 BETWEEN 5 AND 9 AND i > 100 THEN 'Somewhere'
            ELSE md5((i % 100)::text) END AS city
FROM generate_series(1, 5000) i;
CREATE TABLE zips AS SELECT i AS zip, CASE WHEN i < 10 THEN 'unknown' ELSE md5(i::text) END AS city FROM generate_series(0, 99) i;
ALTER TABLE homes ADD PRIMARY KEY (id);
ALTER TABLE shops ADD PRIMARY KEY (id);
SELECT count(ree_add_rule(format('%1$s a, %1$s b: a.zip = b.zip -> a.city = b.city', name), 'safety'))
FROM unnest('{homes,shops}'::text[]) name;
SELECT ree_add_rule('shops s, zips z: s.zip = z.zip -> s.city = z.city', 'lookup') > 0 AS added;
SELECT row_key FROM ree_repair('homes', min_probability => 0.6) WHERE status = 'would repair';
SELECT name, row_key, old_value FROM unnest('{safety,lookup}'::text[]) name, ree_repair('shops', ruleset => name, min_probability => 0.6)
WHERE status = 'would repair';

-- A large column that no rule needs is skipped if the table does not fit in memory with it.
CREATE TABLE documents AS
SELECT i AS id, i % 20 AS zip, CASE WHEN i = 77 THEN 'x' ELSE 'City' || i % 20 END AS city, repeat(md5(i::text), 1000) AS body
FROM generate_series(1, 1000) i;
ALTER TABLE documents ADD PRIMARY KEY (id);
SELECT ree_add_rule('documents a, documents b: a.zip = b.zip -> a.city = b.city', 'safety') > 0 AS added;
SET ree.max_memory = '16MB';
RESET client_min_messages;
SELECT row_key, new_value, status FROM ree_repair('documents');
SET client_min_messages = warning;
SELECT row_key, suggestion FROM ree_errors('documents');
SELECT rule FROM ree_discover('documents', save => false) ORDER BY 1;
SELECT count(*) > 0 AS found FROM ree_infer('documents', save => false);
RESET ree.max_memory;

SELECT ree_delete_ruleset('safety'), ree_delete_ruleset('lookup');
DELETE FROM ree_store.repairs;
ALTER SEQUENCE ree_repair_ids RESTART;
DROP SCHEMA repair_safety CASCADE;

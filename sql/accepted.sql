-- What accepted rules find and repair, and the rules and exceptions that cannot be meant.
CREATE SCHEMA accepted;
SET search_path = accepted, public;
CREATE FUNCTION draw(i int, stream int, choices int) RETURNS int
RETURN (hashint4extended(i, stream) & 1073741823) % choices;

-- A rule that every row obeys changes nothing.
CREATE TABLE staff AS
SELECT i AS id, 'dept ' || i % 5 AS dept, 10 * (1 + i % 5) AS grade, current_date AS hired FROM generate_series(1, 2000) i;
ALTER TABLE staff ADD PRIMARY KEY (id);
UPDATE staff SET grade = CASE id WHEN 5 THEN 50 ELSE 7000 + id END WHERE id IN (5, 501, 1002);
SELECT ree_add_rule('staff a, staff b: a.dept = b.dept -> a.grade = b.grade') AS fd \gset
CREATE TABLE alone AS SELECT row_key, column_name, suggestion FROM ree_errors('staff');
SELECT * FROM alone ORDER BY 1;
SELECT count(ree_add_rule(rule)) FROM unnest('{"staff: -> grade > 0", "staff: -> grade IS NOT NULL"}'::text[]) rule;
SELECT count(*) FROM ree_errors('staff') FULL JOIN alone USING (row_key, column_name, suggestion);
SELECT row_key, column_name, new_value FROM ree_repair('staff') ORDER BY 1;
-- Nor does it hide the rows that break another of its kind.
SELECT count(ree_add_rule(rule, 'ranges')) FROM unnest('{"staff: -> grade < 100", "staff: -> grade IS NOT NULL"}'::text[]) rule;
SELECT row_key, column_name FROM ree_errors('staff', 'ranges') ORDER BY 1;

-- Rows that are left alone are counted.
UPDATE staff SET grade = 11 WHERE id % 5 = 0 AND id BETWEEN 100 AND 700;
SELECT count(*) FROM ree_repair('staff', ruleset => 'staff', min_probability => 1);

SELECT ree_add_rule($$staff: -> hired <= 'Today'$$);
SELECT ree_add_rule($$staff: -> hired < date 'tomorrow'$$);
SELECT ree_add_rule($$staff: -> dept <> 'today'$$) > 0 AS added;
SELECT ree_add_rule('staff: dept -> grade');
SELECT ree_add_exception(:fd, '{"dept": ["dept 1", "dept 2"]}');
CREATE TABLE interns () INHERITS (staff);
SELECT * FROM ree_repair('staff');
SELECT ree_delete_ruleset('staff'), ree_delete_ruleset('ranges');

-- Errors are found in groups of any size.
CREATE TABLE sales AS
SELECT i AS id, store, md5(CASE WHEN draw(i, 1, 100) = 0 THEN draw(i, 2, 5) ELSE store % 5 END::text) AS region
FROM generate_series(1, 50000) i, draw(i, 3, 20) store;
SELECT rows, (SELECT count(*) FROM sales WHERE id <= rows AND region <> md5((store % 5)::text)) AS wrong
FROM unnest('{5000,50000}'::int[]) rows;
CREATE VIEW first_sales AS SELECT * FROM sales WHERE id <= 5000;
SELECT (SELECT count(*) FROM ree_errors('first_sales')) AS in_first, (SELECT count(*) FROM ree_errors('sales')) AS in_all;

-- Also if one group is all of the rule, or nearly all.
CREATE TABLE parcels AS
SELECT i AS id, hazmat, CASE WHEN NOT hazmat THEN (ARRAY['air', 'road', 'sea'])[1 + i % 3]
                             WHEN draw(i, 4, 50) = 0 THEN 'air' ELSE 'road' END AS mode,
       (ARRAY['US', 'CA', 'MX'])[k] AS country,
       (ARRAY['USD', 'CAD', 'MXN'])[CASE WHEN draw(i, 5, 50) = 0 THEN 1 + draw(i, 6, 3) ELSE k END] AS currency
FROM generate_series(1, 15000) i,
     LATERAL (SELECT draw(i, 7, 12) = 0, width_bucket(draw(i, 8, 100), '{0,95,98}')) AS d (hazmat, k);
ALTER TABLE parcels ADD PRIMARY KEY (id);
SELECT rule FROM ree_discover('parcels', columns => '{country,currency}', save => false);
SELECT count(ree_add_rule(rule)) FROM unnest(ARRAY[$$parcels: hazmat -> mode = 'road'$$,
    'parcels a, parcels b: a.country = b.country -> a.currency = b.currency']) rule;
SELECT exceptions FROM ree_check('parcels') ORDER BY 1;
SELECT column_name, count(*) FROM ree_repair('parcels') GROUP BY 1 ORDER BY 2;
SELECT ree_delete_ruleset('parcels');

-- A faulty default is found in a few large groups.
CREATE TABLE payments AS
SELECT i AS id, (ARRAY['US', 'DE', 'JP', 'GB', 'CH'])[1 + i % 5] AS country,
       CASE WHEN draw(i, 9, 100) = 0 THEN 'USD' ELSE (ARRAY['USD', 'EUR', 'JPY', 'GBP', 'CHF'])[1 + i % 5] END AS currency
FROM generate_series(1, 20000) i;
ALTER TABLE payments ADD PRIMARY KEY (id);
SELECT count(*) AS wrong FROM payments WHERE currency = 'USD' AND country <> 'US';
SELECT count(DISTINCT row_key) FROM ree_errors('payments');
-- An accepted rule says which of two mirrored columns is to blame.
SELECT ree_add_rule('payments a, payments b: a.country = b.country -> a.currency = b.currency') > 0 AS added;
SELECT column_name, count(*) FROM ree_errors('payments') GROUP BY 1;
SELECT ree_delete_ruleset('payments');

-- Rows that break an accepted range have no vote, and are reported however many they are.
CREATE TABLE prices AS
SELECT i AS id, i % 100 AS sku, CASE WHEN i % 100 IN (7, 8, 9) AND i > 100 THEN 0 ELSE 10 + i % 100 END AS price
FROM generate_series(1, 2000) i;
ALTER TABLE prices ADD PRIMARY KEY (id);
SELECT count(ree_add_rule(rule))
FROM unnest('{"prices a, prices b: a.sku = b.sku -> a.price = b.price", "prices: -> price > 0"}'::text[]) rule;
SELECT value, count(*) FROM ree_errors('prices') GROUP BY 1;
SELECT count(*) FROM ree_repair('prices') WHERE old_value <> '0';
SELECT ree_delete_ruleset('prices');

-- No value is suggested that an accepted rule forbids, or that the column cannot hold.
CREATE TABLE list AS
SELECT i AS sku, CASE i WHEN 7 THEN -1 WHEN 8 THEN 18.5 WHEN 9 THEN 99 ELSE 10 + i END::numeric AS price FROM generate_series(0, 99) i;
DELETE FROM prices WHERE price = 0;
SELECT count(ree_add_rule(rule))
FROM unnest('{"prices p, list l: p.sku = l.sku -> p.price = l.price", "prices: -> price > 0"}'::text[]) rule;
SELECT row_key, value, suggestion FROM ree_errors('prices', 'prices') ORDER BY 1;
SELECT ree_delete_ruleset('prices');

-- Nor do two changes break one together, and rules with other tables count too.
CREATE TABLE spans AS
SELECT i AS id, i % 20 AS a, i / 20 % 25 AS b, i % 20 * 10 AS low, 200 + i / 20 % 25 * 10 AS high, 1 AS plan
FROM generate_series(1, 1000) i;
ALTER TABLE spans ADD PRIMARY KEY (id);
UPDATE spans SET high = 100 WHERE b = 0;
DELETE FROM spans WHERE low > high;
INSERT INTO spans VALUES (2001, 15, 0, 20, 500, 1), (2002, 15, 1, 7, 210, 2), (2003, 16, 1, 7, 210, 3), (2004, 17, 1, 7, 210, 1),
                         (2005, 17, 1, 170, 210, 1);
CREATE TABLE caps AS SELECT * FROM (VALUES (1, 999), (2, 10), (3, 999)) AS v (plan, cap);
CREATE TABLE allowed AS SELECT DISTINCT plan, low FROM spans UNION VALUES (2, 150);
SELECT count(ree_add_rule(rule)) FROM unnest(ARRAY[
    'spans s, spans t: s.a = t.a -> s.low = t.low', 'spans s, spans t: s.b = t.b -> s.high = t.high',
    'spans: -> low <= high', 'spans s, caps c: s.plan = c.plan -> s.low <= c.cap',
    'spans: (plan, low) REFERENCES allowed (plan, low)']) rule;
-- An exception to a range excuses the row from that rule alone.
SELECT ree_add_exception(ree_add_rule('spans: -> low < 900'), '{"id": 2004}');
SELECT row_key, column_name, new_value, status FROM ree_repair('spans', apply => true) ORDER BY 1, 2;
SELECT count(*) FILTER (WHERE failed) AS failed FROM ree_check('spans');
SELECT count(*) > 0 AS found FROM ree_errors('spans', related => '{caps}');
SELECT ree_delete_ruleset('spans');
DELETE FROM ree_store.repairs;

-- Tables of one name have a rule set each.
CREATE SCHEMA accepted_too;
CREATE TABLE accepted_too.spans AS TABLE spans;
SELECT count(ree_add_rule(name || ': -> low >= 0')) FROM unnest('{spans,accepted_too.spans}'::text[]) name;
SELECT count(*) > 0 AS found FROM ree_discover('accepted_too.spans');
SELECT DISTINCT ruleset, tables[1] FROM ree_rules WHERE ruleset LIKE '%spans' ORDER BY 1;
SELECT ree_import(jsonb_set(ree_export('accepted_too.spans')::jsonb, '{run,seconds}', 'null'), 'copy');
SELECT ree_delete_ruleset('spans') > 0, ree_delete_ruleset('accepted_too.spans') > 0;

-- No value is suggested that the column would round or refuse.
CREATE DOMAIN short_name AS varchar(8);
CREATE TABLE listed (k int PRIMARY KEY, price numeric, name text);
CREATE TABLE sold (id int PRIMARY KEY, k int, price numeric(8, 2), name short_name, fee numeric(4, 1));
INSERT INTO listed SELECT i, i * 10, 'name' || i FROM generate_series(1, 40) i;
INSERT INTO sold SELECT i, k, price, name, 1 FROM generate_series(1, 800) i JOIN listed ON k = i % 40 + 1;
INSERT INTO listed VALUES (41, 9.999, 'a very long name');
INSERT INTO sold VALUES (900, 41, 7, 'zz', 1);
UPDATE sold SET name = 'junk', price = 1 WHERE id = 1;
SELECT count(ree_add_rule(rule, 'sold')) FROM unnest(ARRAY[
    'sold a, listed b: a.k = b.k -> a.price = b.price', 'sold a, listed b: a.k = b.k -> a.name = b.name',
    'sold a: a.id = 2 -> a.fee = 0.25']) rule;
SELECT row_key, column_name, suggestion FROM ree_errors('sold', 'sold') ORDER BY 1, 2;
SELECT ree_delete_ruleset('sold');

-- Orders are sought across types.
CREATE TABLE mixed AS
SELECT date '2020-01-01' + i % 300 AS ordered, (date '2020-01-01' + i % 300 + i % 7)::timestamp AS shipped,
       i % 97 AS listed, i % 97 + i % 5 * 0.5 AS charged
FROM generate_series(1, 2000) i;
SELECT rule, violations FROM ree_discover('mixed', predicates => '{order}', save => false) ORDER BY 1;

SET client_min_messages = warning;
DROP SCHEMA accepted_too CASCADE;
DROP SCHEMA accepted CASCADE;

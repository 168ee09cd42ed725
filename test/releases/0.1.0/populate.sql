-- Run under release 0.1.0, this filled every table of the catalog for dump.sql and export.json.
CREATE EXTENSION ree;
CREATE TABLE products AS
SELECT i AS id, 'product ' || md5(i::text) AS name, (10 + i * 1.25)::numeric(8, 2) AS price
FROM generate_series(1, 10) i;
CREATE TABLE orders AS
SELECT i AS id, 1 + i % 10 AS product_id, (11.25 + i % 10 * 1.25)::numeric(8, 2) AS unit_price,
       i % 7 AS zip, CASE WHEN i IN (50, 150) THEN 'Typo' || i ELSE E'O''City\\' || i % 7 / 2 END AS "City",
       date '2026-01-01' + i / 10 AS ordered_on, 1 + i % 3 AS quantity
FROM generate_series(1, 300) i;
CREATE TABLE people AS
SELECT i * 2 + copy AS id, overlay(md5(i::text) PLACING 'x' FROM 5 + copy FOR 1) AS name, i AS phone
FROM generate_series(1, 40) i, generate_series(0, 1) copy WHERE copy = 0 OR i % 2 = 0;
CREATE TABLE known AS SELECT i * 4 AS a, i * 4 + 1 AS b FROM generate_series(1, 20) i;
CREATE TABLE wide AS
SELECT i % 7 AS a, i % 11 AS b, i % 13 AS c, i % 77 AS d, i % 3 AS e, i % 21 AS f FROM generate_series(1, 400) i;
ALTER TABLE products ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id), ADD FOREIGN KEY (product_id) REFERENCES products;
ALTER TABLE people ADD PRIMARY KEY (id);
CREATE FUNCTION is_odd(n int) RETURNS boolean IMMUTABLE RETURN n % 2 = 1;

SELECT ree_create_model('known', 'pairs', pairs => 'known');
SELECT ree_create_model('person', 'record', source => 'people');
SELECT ree_create_model('odd', 'function', function => 'is_odd');
SELECT count(*) FROM ree_discover('wide', pruning => 'dqn');
SELECT count(*) FROM ree_discover('orders', related => '{products}');
SELECT ree_reject(max(rule_id)) FROM ree_rules WHERE ruleset = 'orders';
SELECT ree_add_rule('orders a, orders b: a.zip = b.zip -> a."City" = b."City"', note => 'by zip');
SELECT ree_add_rule($$orders: ordered_on >= '2026-01-05' -> quantity < 3$$, tolerance => 0.01) AS id \gset
SELECT ree_add_exception(:id, '{"zip": 3}', 'wholesale');
SELECT ree_add_rule('orders: product_id REFERENCES products (id)');
SELECT ree_add_rule('orders: UNIQUE (ordered_on, product_id)');
SELECT ree_add_rule('orders: -> zip IS NOT NULL');
SELECT ree_add_rule($$people a, people b: ree_match('edit', a.name, b.name, 0.8) -> ree_match('known', a.id, b.id)$$);
SELECT ree_add_rule($$people a, people b: ree_match('person', ROW(a.name, a.phone), ROW(b.name, b.phone)) -> a.phone = b.phone$$);
SELECT ree_add_rule($$people: ree_match('odd', id) -> phone > 1$$);
SELECT ree_import('{"format": "ree", "version": 1, "ruleset": "prices", "rules": [
  {"rule": "orders: product_id = _ -> unit_price = _",
   "tableau": [{"constants": ["1", "11.25"]}, {"constants": ["2", "12.50"]}]}]}');
SELECT count(*) FROM ree_repair('orders', apply => true);
CREATE TABLE dropped AS TABLE products;
SELECT ree_add_rule('dropped: -> price > 0');
DROP TABLE dropped;
SELECT count(*) FROM (SELECT DISTINCT ruleset FROM ree_rules) sets, ree_check(ruleset);
-- One new violation, which only an intact baseline tells from the known ones.
UPDATE orders SET quantity = 3 WHERE id = 99;

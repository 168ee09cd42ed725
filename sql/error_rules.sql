-- ree_errors and ree_repair with formulas, orders, NULL patterns, sequences, keys and references
CREATE SCHEMA error_rules;
SET search_path = error_rules, public;
SELECT last_value AS last_repair_id, is_called FROM ree_repair_ids \gset
CREATE FUNCTION draw(i int, stream int, choices int) RETURNS int
RETURN (hashint4extended(i, stream) & 1073741823) % choices;
CREATE FUNCTION list_errors(source regclass, related regclass[] DEFAULT NULL, ruleset text DEFAULT NULL)
RETURNS TABLE (id int, column_name text, suggestion text, error_type text) LANGUAGE sql
AS $$ SELECT (row_key ->> 'id')::int, column_name, suggestion, error_type FROM ree_errors(source, ruleset, related) ORDER BY 1, 2 $$;

CREATE TABLE products AS SELECT i AS id, (5 + draw(i, 1, 9000) / 100.0)::numeric(8, 2) AS price FROM generate_series(1, 200) i;
ALTER TABLE products ADD PRIMARY KEY (id);
CREATE TABLE lines AS
SELECT i AS id, 1 + (i - 1) / 4 AS order_id, p.id AS product_id, quantity, net::numeric(10, 2),
       fee::numeric(10, 2), (net + fee)::numeric(10, 2) AS total
FROM generate_series(1, 2000) i JOIN products p ON p.id = 1 + draw(i, 2, 200),
     LATERAL (SELECT 1 + draw(i, 3, 9), 1 + draw(i, 4, 5000) / 100.0) d (quantity, fee), LATERAL (SELECT quantity * price AS net) n;
CREATE TABLE orders AS SELECT order_id AS id, sum(total) AS amount FROM lines GROUP BY 1;
ALTER TABLE orders ADD PRIMARY KEY (id);
ALTER TABLE lines ADD PRIMARY KEY (id), ADD FOREIGN KEY (order_id) REFERENCES orders;
CREATE TABLE original AS TABLE lines;
SELECT count(*) AS clean_findings FROM ree_errors('lines', related => '{products}');

-- An aggregate gives the value.
UPDATE orders SET amount = amount + 100 WHERE id = 7;
SELECT id, column_name, suggestion = (SELECT sum(total)::text FROM lines WHERE order_id = 7) AS is_right
FROM list_errors('orders', '{lines}');

-- The operand is located by a second formula (1, 2), or by its own implausibility (3). In row 4,
-- either fee or total may be wrong. Row 5 refers to no product.
UPDATE lines SET net = net + 7 WHERE id = 1;
UPDATE lines SET quantity = quantity % 9 + 1 WHERE id = 2;
UPDATE lines SET fee = -fee WHERE id = 3;
UPDATE lines SET total = total + 1 WHERE id = 4;
UPDATE lines SET product_id = 999 WHERE id = 5;
SELECT e.id, column_name, suggestion = to_jsonb(o) ->> column_name AS is_right, error_type
FROM list_errors('lines', '{products}') e JOIN original o USING (id) ORDER BY 1, 2;
SELECT column_name, probability < 0.9 AS is_uncertain, rule, evidence FROM ree_errors('lines', related => '{products}')
WHERE row_key = '{"id": 4}' ORDER BY 1 \gx

-- A saved rule is named, a rejected one is not used, and an accepted one repairs.
SELECT count(*) > 0 AS found FROM ree_discover('lines');
SELECT DISTINCT r.summary FROM ree_errors('lines') e JOIN ree_rules r USING (rule_id);
SELECT ree_reject(rule_id) FROM ree_rules WHERE ruleset = 'lines' AND kind = 'arithmetic';
SELECT id, column_name FROM list_errors('lines') WHERE id < 5;
SELECT ree_delete_ruleset('lines') > 0 AS deleted;
SELECT count(ree_add_rule(rule)) FROM unnest(ARRAY['lines: -> total = net + fee',
    'lines l, products p: l.product_id = p.id -> l.net = l.quantity * p.price']) rule;
SELECT row_key, column_name, status FROM ree_repair('lines', apply => true) ORDER BY 1;
SELECT id FROM (TABLE lines EXCEPT TABLE original) changed ORDER BY 1;
SELECT ree_delete_ruleset('lines');

-- Orders, NULL patterns, sequences and dates
CREATE TABLE readings AS
SELECT i AS id, i % 20 AS meter, day, i % 20 * 300 + i / 20 * 50 + draw(i, 1, 40) AS reading,
       day + draw(i, 2, 20) AS billed_on, extract(month FROM day)::int AS month,
       CASE WHEN is_manual THEN 'reader ' || draw(i, 4, 9) END AS reader, CASE WHEN is_manual THEN 5 + draw(i, 5, 50) END AS minutes
FROM generate_series(0, 3999) i, LATERAL (SELECT date '2024-01-01' + i / 20, draw(i, 3, 3) = 0) d (day, is_manual);
ALTER TABLE readings ADD PRIMARY KEY (id);
SELECT count(*) AS clean_findings FROM ree_errors('readings');
UPDATE readings SET billed_on = day - 30 WHERE id = 2001;
UPDATE readings SET reading = reading - 900 WHERE id = 2002;
UPDATE readings SET reader = 'reader 1', minutes = NULL WHERE id = 2003;
UPDATE readings SET month = 6 WHERE id = 2004;
SELECT id, array_agg(column_name) AS columns, max(suggestion) AS suggestion FROM list_errors('readings') GROUP BY 1 ORDER BY 1;

-- Typed rules with expressions, and a key
CREATE TABLE users AS
SELECT i AS id, 'first' || i % 40 AS first, 'last' || i % 77 AS last, 'first' || i % 40 || ' last' || i % 77 AS name,
       CASE i % 2 WHEN 0 THEN 'TEAM' ELSE 'team' END || i % 7 AS team, 'floor ' || i % 7 AS floor, i % 400 AS badge
FROM generate_series(1, 401) i;
ALTER TABLE users ADD PRIMARY KEY (id);
UPDATE users SET name = 'somebody else' WHERE id = 10;
UPDATE users SET floor = 'floor 6' WHERE id = 14;
SELECT count(ree_add_rule(rule, 'typed')) FROM unnest(ARRAY[$$users: -> name = first || ' ' || last$$, 'users: -> UNIQUE (badge)',
    'users a, users b: lower(a.team) = lower(b.team) -> a.floor = b.floor']) rule;
SELECT * FROM list_errors('users', ruleset => 'typed');
SELECT ree_delete_ruleset('typed');

-- Amounts that happen to be equal are no key.
CREATE TABLE loans AS
SELECT i AS id, amount, term, rate, round(amount * (rate / 1200) / (1 - power(1 + rate / 1200, -term)), 2) AS installment
FROM generate_series(1, 10000) i,
     LATERAL (SELECT CASE WHEN draw(i, 1, 10) < 7 THEN 5000 * (1 + draw(i, 2, 6)) ELSE 1000 + 100 * draw(i, 3, 300) END,
                     CASE WHEN draw(i, 4, 10) < 7 THEN 36 ELSE 60 END, 5.31 + 0.47 * draw(i, 5, 40)) d (amount, term, rate);
SELECT count(*) FROM ree_errors('loans');

-- A repair never makes a row violate a rule that holds, although nobody has accepted or saved it.
-- Row 1 is a partial delivery. Row 2 has a wrong quantity, which its line_total shows too.
CREATE TABLE deliveries AS
SELECT i AS id, quantity AS ordered, quantity AS received, 10 + i * 0.01 AS price, quantity * (10 + i * 0.01) AS line_total
FROM generate_series(1, 2000) i, LATERAL (SELECT ('{3,25,60,550}'::int[])[1 + i % 4] AS quantity) q;
ALTER TABLE deliveries ADD PRIMARY KEY (id);
UPDATE deliveries SET ordered = 300, line_total = 300 * price WHERE id = 1;
UPDATE deliveries SET ordered = 70 WHERE id = 2;
SELECT ree_add_rule('deliveries a, deliveries b: a.received = b.received -> a.ordered = b.ordered') > 0 AS added;
SELECT row_key, column_name, new_value, status FROM ree_repair('deliveries', min_probability => 0.01) WHERE status = 'would repair';
SELECT ree_delete_ruleset('deliveries');

-- A unique index identifies the rows of a table without a primary key.
CREATE TABLE homes AS
SELECT CASE WHEN i <> 4 THEN i END AS id, i % 30 AS zip, md5((i % 30 / 2)::text) AS city, 'state ' || i % 30 / 10 AS state
FROM generate_series(1, 900) i;
CREATE UNIQUE INDEX ON homes (zip, id) WHERE zip > 0;
SELECT count(ree_add_rule(format('homes a, homes b: a.zip = b.zip -> a.%1$s = b.%1$s', name))) FROM unnest('{city,state}'::text[]) name;
SELECT * FROM ree_repair('homes');
CREATE UNIQUE INDEX ON homes (id);
UPDATE homes SET city = 'nowhere' WHERE id IN (101, 103) OR id IS NULL;
UPDATE homes SET state = 'none of them' WHERE id = 102;
SELECT row_key -> 'id' AS id, column_name, status FROM ree_repair('homes') ORDER BY 1;
SELECT row_key, column_name FROM ree_repair('homes', exclude_columns => '{city}');
SELECT * FROM ree_repair('homes', columns => '{citty}');
SELECT row_key -> 'id' AS id, status FROM ree_repair('homes', columns => '{city}', cells => (SELECT jsonb_agg(e) FROM ree_errors('homes') e)) ORDER BY 1;
SELECT max(repair_id) AS repair, count(repair_id) AS repaired FROM ree_repair('homes', apply => true, columns => '{city}') \gset
SELECT :repaired AS repaired, count(*) AS left_wrong FROM homes WHERE city = 'nowhere' OR state = 'none of them';
SELECT row_key, status FROM ree_undo(:repair);

-- Nor does it violate a dependency. With its city corrected, row 105 would have the wrong region.
ALTER TABLE homes ADD region text;
UPDATE homes SET city = md5((zip / 2)::text), region = 'region ' || zip / 2 % 4;
UPDATE homes SET city = 'nowhere', region = 'region 9' WHERE id = 105;
SELECT row_key, column_name, status FROM ree_repair('homes', columns => '{city}', min_probability => 0.001);
SELECT ree_delete_ruleset('homes');
DELETE FROM ree_store.repairs;
SELECT setval('ree_repair_ids', :last_repair_id, :'is_called') \gset

SET client_min_messages = warning;
DROP SCHEMA error_rules CASCADE;

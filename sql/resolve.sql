-- Entity resolution from SQL. The engine's tests judge its accuracy.
\pset format unaligned
CREATE SCHEMA resolving;
SET search_path = resolving, public;

CREATE TABLE customers (id int PRIMARY KEY, name text, address text, phone text, notes json);
INSERT INTO customers VALUES
    (1, 'Maria Gonzalez', '12 Oak Street', '555-0101'), (2, 'MARÍA GONZÁLEZ', '12 Oak St.', '555 0101'),
    (3, 'Peter Gonzalez', '12 Oak Street', '555-0188'), (4, 'Иван Петров', 'ул. Ленина 5', '555-0142'),
    (5, 'Петров Иван', 'Ленина, 5', NULL), (6, '山田太郎', '東京都港区1-2', '555-0177'),
    (7, '山田 太郎', '東京都港区1-2', '555-0177'), (8, 'Seán O''Brien', '4 Mill Lane', '555-0233'),
    (9, 'Sean OBrien', '4 Mill Ln', '555-0233'), (10, 'Sean O Brien', '4 Mill Lane', ''),
    (11, NULL, NULL, NULL), (12, NULL, NULL, NULL), (13, '', '', ''), (14, '', '', ''),
    (15, 'Anna Berg', repeat('far away ', 120000), '555-0999');
SELECT left_key, right_key, score > 0.5 AS likely, entity_id, rule FROM ree_resolve('customers');
SELECT count(*) FROM ree_resolve('customers', columns => '{address,phone}', exclude_columns => '{phone}');

-- Two tables with other column names, and a third of known pairs.
CREATE TABLE firms AS
SELECT i AS id, initcap(translate(left(md5(i::text), 10), '0123456789', 'ghiklmnopr')) || ' Ltd' AS name,
       (10000 + i * 7919 % 89999)::text AS zip
FROM generate_series(1, 200) i;
ALTER TABLE firms ADD PRIMARY KEY (id);
CREATE TABLE suppliers AS
SELECT 'S' || id AS "Supplier Id", zip AS postcode, upper(overlay(name PLACING 'x' FROM 4 FOR 1)) AS company
FROM firms WHERE id % 4 > 0;
CREATE TABLE found AS SELECT * FROM ree_resolve('firms', 'suppliers');
SELECT count(*), count(DISTINCT entity_id) AS entities,
       bool_and('S' || (left_key ->> 'id') = right_key ->> 'Supplier Id') AS all_right, min(rule)
FROM found;
SET ree.threads = 1;
SELECT count(*) AS differences FROM (TABLE found EXCEPT SELECT * FROM ree_resolve('firms', 'suppliers')) d;
RESET ree.threads;

CREATE TABLE checked (firm int, supplier text, same boolean);
INSERT INTO checked VALUES (4, 'S1', true), (2, 'S2', false), (3, 'S3', NULL), (999, 'S5', true);
SELECT left_key, right_key, score FROM ree_resolve('firms', 'suppliers', known => 'checked')
WHERE (left_key ->> 'id')::int <= 4;
SELECT count(*) FROM ree_resolve('suppliers', 'firms', known => 'checked');

INSERT INTO suppliers SELECT 'T' || id, zip, name FROM firms WHERE id % 2 = 1;
SELECT count(*) FROM ree_resolve('firms', 'suppliers');
SELECT count(*) FROM ree_resolve('firms', 'suppliers', one_to_one => true);

-- A link predictor finds the firms of people that it was not told about.
CREATE TABLE staff AS
SELECT i AS id, md5(i::text) || '@' || lower(split_part(name, ' ', 1)) || '.example' AS email, firms.id AS firm
FROM generate_series(1, 400) i JOIN firms ON firms.id = 1 + i % 200;
ALTER TABLE staff ADD PRIMARY KEY (id);
UPDATE staff SET email = translate(left(email, 6), '0123456789', 'stuvwxyzqj') || substr(email, 33);
CREATE VIEW employment AS SELECT id, firm FROM staff WHERE id <= 60;
SELECT ree_create_model('works_at', 'link', 'staff', 'firms', '{email}', '{name,zip}', 'employment');
SELECT * FROM ree_measure($$staff t0, firms t1: ree_match('works_at', t0.email, ROW(t1.name, t1.zip)) -> t0.firm = t1.id$$);
SELECT ree_drop_model('works_at');

-- Without a key, a row is named by its values. A huge entity is not listed pair by pair.
CREATE VIEW names AS SELECT name, phone FROM customers WHERE id IN (1, 2, 3, 8);
SELECT left_key, right_key FROM ree_resolve('names') ORDER BY 1;
CREATE TABLE crowd AS SELECT i AS id, 'Acme Corporation' AS name FROM generate_series(1, 2000) i;
SELECT count(*), max(entity_id) FROM ree_resolve('crowd');

CREATE TABLE nothing (id int PRIMARY KEY, name text);
SELECT count(*) FROM ree_resolve('nothing');
SELECT count(*) FROM ree_resolve('firms', 'nothing');
CREATE TABLE unrelated AS SELECT 'zzz' AS colour;
SELECT count(*) FROM ree_resolve('firms', 'unrelated');
SELECT count(*) FROM ree_resolve('firms', columns => '{nmae}');
SELECT count(*) FROM ree_resolve('firms', exclude_columns => '{name,zip}');
SELECT count(*) FROM ree_resolve('firms', one_to_one => true);
SELECT count(*) FROM ree_resolve(NULL);

-- The sizes and colours of a product are no duplicates.
CREATE TABLE goods AS
SELECT row_number() OVER () AS id, concat_ws(' ', brand, kind, size, colour) AS name, brand,
       5 + abs(hashtext(brand || kind || size)) % 9000 / 100.0 AS price
FROM unnest('{Norda,Alpen,Puno,Rivet,Aster}'::text[]) brand,
     unnest('{Running Shirt,Trail Jacket,Yoga Pants,Track Shorts,Winter Hoodie,Crew Socks}'::text[]) kind,
     unnest('{S,M,L,XL}'::text[]) size, unnest('{Black,White,Navy,Red}'::text[]) colour;
INSERT INTO goods SELECT id + 1000, CASE id % 2 WHEN 0 THEN upper(name) ELSE overlay(name PLACING 'x' FROM 9 FOR 1) END,
                         brand, price FROM goods WHERE id % 31 = 0;
SELECT abs((left_key ->> 'id')::int - (right_key ->> 'id')::int) = 1000 AS is_copy, count(*)
FROM ree_resolve('goods') GROUP BY 1;

-- Nor are namesakes, in a table that has no duplicates.
CREATE FUNCTION pick(i int, stream int, choices int) RETURNS text
RETURN translate(left(md5((stream + abs(hashint4extended(i, stream)) % choices)::text), 8), '0123456789', 'ghiklmnors');
CREATE TABLE strangers AS
SELECT i AS id, pick(i, 100, 30) || ' ' || pick(i, 1000, 700) AS name, date '1950-01-01' + abs(hashint4(i)) % 18000 AS born,
       abs(hashint4(-i)) % 900 || ' ' || pick(i, 2000, 200) || ' St' AS address, pick(i, 3000, 30) AS city
FROM generate_series(1, 5000) i;
SELECT count(*) FROM ree_resolve('strangers');

SET client_min_messages = warning;
DROP SCHEMA resolving CASCADE;

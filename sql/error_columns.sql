-- ree_errors on single columns: each table has planted errors beside right values that resemble them.
CREATE SCHEMA error_columns;
SET search_path = error_columns, public;
CREATE FUNCTION draw(i int, stream int, choices int) RETURNS int
RETURN (hashint4extended(i, stream) & 1073741823) % choices;
CREATE FUNCTION draw_fraction(i int, stream int) RETURNS float8 RETURN (draw(i, stream, 1000000) + 0.5) / 1000000;
CREATE FUNCTION list_errors(source regclass)
RETURNS TABLE (id int, column_name text, value text, suggestion text, error_type text) LANGUAGE sql
AS $$ SELECT (row_key ->> 'id')::int, column_name, value, suggestion, error_type FROM ree_errors(source) ORDER BY 1, 2 $$;

-- Impossible numbers and times are reported. A Pareto tail, a distribution that crosses 0 and a
-- count that fades out are not.
CREATE TABLE trips AS
SELECT i AS id, timestamp '2023-01-01' + draw(i, 1, 43200) * interval '1 minute' AS pickup_at,
       round(0.3 + draw(i, 2, 1200) / 100.0, 2) AS distance, round(4 + draw(i, 3, 5000) / 100.0, 2) AS fare,
       round((10 / draw_fraction(i, 4) ^ 0.5)::numeric, 2) AS long_tail,
       draw(i, 5, 100) + draw(i, 6, 100) + draw(i, 7, 100) - 15 AS temperature,
       1 + floor(-ln(draw_fraction(i, 8)))::int AS quantity, 1 + draw(i, 9, 12) AS month
FROM generate_series(1, 5000) i;
ALTER TABLE trips ADD PRIMARY KEY (id);
SELECT count(*) AS clean_findings FROM ree_errors('trips');
UPDATE trips SET distance = 120098.84 WHERE id = 1;
UPDATE trips SET pickup_at = '2009-01-01' WHERE id = 2;
UPDATE trips SET fare = -9999 WHERE id = 3;
UPDATE trips SET distance = -4.5 WHERE id = 4;
UPDATE trips SET month = 13 WHERE id IN (5, 6);
UPDATE trips SET fare = NULL WHERE id = 7;
SELECT * FROM list_errors('trips');
SELECT evidence FROM ree_errors('trips') WHERE value IN ('120098.84', '-4.5', '13') GROUP BY 1 ORDER BY 1;

-- A loader's default is wrong however often it occurs. An optional column and a rare flag are right.
CREATE TABLE people AS
SELECT i AS id, CASE WHEN i % 50 = 0 THEN '1970-01-01' ELSE date '1940-01-01' + draw(i, 1, 22000) END AS born_on,
       CASE WHEN i % 40 = 1 THEN -1 ELSE 150 + draw(i, 2, 50) END AS height,
       CASE WHEN i % 60 = 2 THEN 'test@example.com' ELSE md5(i::text) || '@example.com' END AS email,
       CASE WHEN draw(i, 3, 10) > 0 THEN 'note ' || draw(i, 4, 500) END AS note, (i % 1000 = 3)::int AS is_staff
FROM generate_series(1, 3000) i;
SELECT column_name, value, error_type, row_count FROM ree_error_summary('people');

-- Closed domains, formats, case and leading zeros
CREATE TABLE accounts AS
SELECT i AS id, (ARRAY['gold', 'silver', 'bronze', 'basic'])[1 + draw(i, 1, 4)] AS plan,
       lpad(draw(i, 2, 99999)::text, 5, '0') AS zip,
       format('%s-%s-%s', 200 + draw(i, 3, 700), 100 + draw(i, 4, 900), 1000 + draw(i, 5, 9000)) AS phone,
       upper(translate(left(md5(i::text), 6), '0123456789', 'ghijklmnop')) AS code,
       (draw(i, 6, 90000) / 100.0)::numeric(6, 2)::text AS balance
FROM generate_series(1, 2000) i;
ALTER TABLE accounts ADD PRIMARY KEY (id);
SELECT count(*) AS clean_findings FROM ree_errors('accounts');
UPDATE accounts SET plan = 'trial' WHERE id IN (1, 2);
UPDATE accounts SET zip = '2134' WHERE id = 3;
UPDATE accounts SET phone = '6175550123' WHERE id = 4;
UPDATE accounts SET code = 'qwerty' WHERE id = 5;
UPDATE accounts SET balance = '12,50' WHERE id = 6;
UPDATE accounts SET balance = ' ' WHERE id = 7;
SELECT * FROM list_errors('accounts');

-- Damaged text. The two normal forms of 'Zoë' are one value written in two ways.
CREATE TABLE names AS
SELECT i AS id, initcap(translate(left(md5(i::text), 4 + draw(i, 1, 6)), '0123456789', 'éhijklmnop'))
       || (ARRAY['', ' & Co', '''s', ' Inn', ' Inn & Co'])[1 + draw(i, 2, 5)] AS name
FROM generate_series(1, 1000) i;
ALTER TABLE names ADD PRIMARY KEY (id);
UPDATE names SET name = v.name
FROM (VALUES (1, 'CafÃ© Rouge'), (2, 'Smith &amp; Co'), (3, 'Joe\''s'), (4, 'Harbor Inn '), (5, U&'Zoe\0308')) v (id, name)
WHERE names.id = v.id;
SELECT id, suggestion, error_type FROM list_errors('names');

-- One unit in two notations, and a second unit. Fixed-width padding is a convention.
CREATE TABLE parcels AS
SELECT i AS id, 1 + draw(i, 1, 40) || CASE WHEN i % 5 = 0 THEN ' KG.' WHEN i % 100 = 1 THEN ' lb' ELSE ' kg' END AS weight,
       rpad((CASE WHEN i % 10 = 0 THEN 10 + i % 89 ELSE 100 + i END)::text, 10) || 'EAST ' || 1 + i * 7 % 180 || ' STREET' AS address
FROM generate_series(1, 500) i;
SELECT column_name, error_type, count(*), count(*) FILTER (WHERE suggestion = replace(value, 'KG.', 'kg')) AS corrected
FROM ree_errors('parcels') GROUP BY 1, 2 ORDER BY 1, 2;

-- Floating-point rounding is no difference, and a wrong value is no less wrong for recurring.
CREATE TABLE items AS
SELECT i AS id, 'p' || p AS product,
       CASE WHEN draw(i, 1, 4) = 0 THEN p * 0.1::float8 ELSE p / 10::float8 END + (i = 500)::int * 0.5 AS weight,
       CASE WHEN i % 250 = 40 THEN 'Atlantis' ELSE md5((p / 3)::text) END AS plant
FROM generate_series(1, 1500) i, LATERAL (SELECT 1 + draw(i, 2, 30) AS p) products;
ALTER TABLE items ADD PRIMARY KEY (id);
SELECT id, column_name, suggestion IS NOT NULL AS has_suggestion FROM list_errors('items');

SET client_min_messages = warning;
DROP SCHEMA error_columns CASCADE;

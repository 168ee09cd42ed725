-- Rows that resemble each other but are different entities. Where a table has true duplicates, the
-- copy of row n has the id n + 10000.
\pset format unaligned
CREATE SCHEMA false_merges;
SET search_path = false_merges, public;
SET client_min_messages = warning;
CREATE FUNCTION draw_number(seed int, stream int, upper_bound int) RETURNS int
RETURN abs(hashint4extended(seed, stream) % upper_bound);
CREATE FUNCTION draw_word(seed int, stream int, word_count int) RETURNS text
RETURN initcap(translate(left(md5(stream || '.' || draw_number(seed, stream, word_count)), 8), '0123456789', 'ghiklmnors'));
CREATE FUNCTION count_pairs(source regclass, OUT copies bigint, OUT false_merges bigint) LANGUAGE sql
AS $$SELECT count(*) FILTER (WHERE is_copy), count(*) FILTER (WHERE NOT is_copy)
     FROM (SELECT (right_key -> 'id')::int - (left_key -> 'id')::int = 10000 AS is_copy FROM ree_resolve(source)) pairs$$;

-- The branches of a chain share its name and phone number. Chains have 2, 5 or 30 branches.
CREATE TABLE shops AS
SELECT id, draw_word(chain, 1, 1000000) || ' Market' AS name,
       1 + draw_number(id, 2, 9000) || ' ' || draw_word(id, 3, 40) || ' Avenue' AS address, 'Leeds' AS city,
       (2000000 + draw_number(chain, 4, 7000000))::text AS phone
FROM generate_series(0, 899) id,
     LATERAL (SELECT CASE WHEN id < 60 THEN id / 30 * 30 WHEN id < 100 THEN id / 5 * 5 WHEN id < 140 THEN id / 2 * 2 ELSE id END AS chain) c;
SELECT * FROM count_pairs('shops');
-- Duplicates of branches and of other shops are still found.
INSERT INTO shops SELECT id + 10000, upper(name), replace(address, 'Avenue', 'Ave'), city, phone FROM shops WHERE id % 20 = 0;
SELECT count(*) AS expected_copies FROM shops WHERE id >= 10000;
SELECT * FROM count_pairs('shops');

-- Namesakes have their name in their email addresses, and a fifth of the rows have placeholders.
CREATE TABLE people AS
SELECT id, first_name, last_name,
       CASE WHEN id % 5 = 1 THEN '000-000-0000' ELSE (2000000 + draw_number(id, 7, 7000000))::text END AS phone,
       lower(first_name || '.' || last_name) || id || '@example.com' AS email
FROM generate_series(1, 1000) id, draw_word(id, 5, 15) first_name, draw_word(id, 6, 200) last_name;
SELECT * FROM count_pairs('people');
INSERT INTO people SELECT id + 10000, first_name, last_name, phone, NULL FROM people WHERE id % 20 = 0;
INSERT INTO people SELECT id + 10000, first_name, last_name, '5550' || id, email FROM people WHERE id % 100 = 1;
SELECT * FROM count_pairs('people');

-- Titles without spaces that differ in a year.
CREATE TABLE reports AS
SELECT row_number() OVER ()::int AS id, city || year || '年度环境质量监测报告' AS title, city || '环境保护局' AS publisher
FROM unnest('{安平市,宝山市,长乐市,德兴市,丰城市,高密市,海宁市,建德市}'::text[]) city, generate_series(2001, 2016) year;
INSERT INTO reports SELECT id + 10000, '「' || title || '」', publisher FROM reports WHERE id % 8 = 0;
SELECT * FROM count_pairs('reports');

-- Districts whose names differ by one word.
CREATE TABLE districts AS
SELECT id, draw_word(id / 2, 12, 1000000) || ' Heights ' || CASE WHEN id < 60 THEN ('{East,West}'::text[])[1 + id % 2] ELSE '' END AS name,
       draw_word(id / 40, 13, 1000) AS borough
FROM generate_series(0, 399) id WHERE id < 60 OR id % 2 = 0;
SELECT * FROM count_pairs('districts');

-- A fleet of equal vehicles with consecutive serial numbers.
CREATE TABLE vehicles AS
SELECT id, 'VH' || 5000 + id AS plate, 88000000 + id AS serial_no, draw_word(id / 50, 11, 1000) AS maker, 2000 + id / 70 AS year
FROM generate_series(1, 900) id;
INSERT INTO vehicles SELECT id + 10000, lower(plate), serial_no, maker, NULL FROM vehicles WHERE id % 100 = 0;
SELECT * FROM count_pairs('vehicles');

-- Categories and amounts identify nobody, even if they are all equal.
CREATE TABLE contracts AS
SELECT id, 'tier ' || draw_number(id, 8, 4) AS tier, months, fee::text, (fee * months)::text AS total
FROM generate_series(1, 2000) id, draw_number(id, 9, 40) months, LATERAL (SELECT 9.99 + draw_number(id, 10, 300) * 0.05 AS fee) f;
RESET client_min_messages;
SELECT count(*) FROM ree_resolve('contracts');

-- Nor do names that each occur dozens of times.
CREATE TABLE members AS
SELECT id, draw_word(id, 14, 10) || ' ' || draw_word(id, 15, 10) AS name, draw_word(id, 16, 40) AS town FROM generate_series(1, 2000) id;
SELECT count(*) FROM ree_resolve('members');

CREATE TABLE no_columns ();
SELECT * FROM ree_resolve('no_columns');

SET client_min_messages = warning;
DROP SCHEMA false_merges CASCADE;

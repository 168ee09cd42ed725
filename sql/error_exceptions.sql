-- ree_errors tells errors from true exceptions by the rest of their rows.
CREATE SCHEMA error_exceptions;
SET search_path = error_exceptions, public;
SET client_min_messages = warning;
CREATE FUNCTION draw(i int, salt int, size int) RETURNS int LANGUAGE sql RETURN abs(hashint4extended(i, salt) % size);

-- Nine studios have no bedroom, and are at the low end of three other columns. Row 2500 is an error.
CREATE TABLE homes AS
SELECT i AS id, CASE WHEN i <= 9 OR i = 2500 THEN 0 ELSE 1 + draw(i, 1, 30) END AS bedrooms,
       100 + draw(i, 2, range) AS area, 100 + draw(i, 3, range) AS rent, 100 + draw(i, 4, range) AS tax,
       'district ' || draw(i, 5, 12) AS district
FROM generate_series(1, 5000) i, LATERAL (SELECT CASE WHEN i <= 9 THEN 20 ELSE 900 END AS range) r;
ALTER TABLE homes ADD PRIMARY KEY (id);
SELECT row_key, column_name, value FROM ree_errors('homes') ORDER BY 1;
-- In random rows, the same zeros are errors.
UPDATE homes SET area = 100 + draw(id, 2, 900), rent = 100 + draw(id, 3, 900), tax = 100 + draw(id, 4, 900);
SELECT column_name, value, count(*) FROM ree_errors('homes') GROUP BY 1, 2;

-- The campuses of one school have related links, which are no misspellings of each other.
CREATE TABLE campuses AS
SELECT i AS id, 'www.' || left(md5(school::text), 8) || '.edu' AS website,
       'www.' || left(md5(school::text), 8) || '.edu/admissions-and-aid'
       || CASE WHEN draw(i, 1, 4) = 0 THEN '/' || translate(left(md5(i::text), 4 + i % 5), '0123456789', 'ghijklmnop') ELSE '' END AS link
FROM generate_series(1, 900) i, LATERAL (SELECT i / 3 AS school) s;
ALTER TABLE campuses ADD PRIMARY KEY (id);
SELECT count(*) FROM ree_errors('campuses');

-- A value that breaks both a sum and a NULL pattern is more likely wrong than the pattern's other column.
CREATE TABLE payroll AS
SELECT i AS id, CASE WHEN i % 4 = 0 THEN 'police' ELSE 'department ' || i % 7 END AS department, base, bonus,
       base + coalesce(bonus, 0) AS total
FROM generate_series(1, 4000) i,
     LATERAL (SELECT 30000 + (hashint4(i) & 32767) AS base,
                     CASE WHEN i % 8 = 0 THEN 1000 + (hashint4(-i) & 8191) END AS bonus) amounts;
ALTER TABLE payroll ADD PRIMARY KEY (id);
UPDATE payroll SET bonus = 5000 WHERE id IN (101, 1503, 2907);
SELECT DISTINCT ON (row_key) row_key, column_name, count(suggestion) OVER () AS suggestion_count
FROM ree_errors('payroll') ORDER BY row_key, probability DESC;

DROP SCHEMA error_exceptions CASCADE;

-- Columns that follow the position of a load in time pass ordinary loads, and fail bad ones.
CREATE SCHEMA watch_periods;
SET search_path = watch_periods, public;
SET client_min_messages = warning;
\pset format unaligned
\pset footer off

-- Month n has 40 rows. a is its year, b its number, c its name, and d counts down.
CREATE VIEW generated AS
SELECT n, i, 2020 + n / 12 AS a, 1 + n % 12 AS b, to_char(date '2020-01-01' + n * interval '1 month', 'FMMonth') AS c,
       1921 - 40 * n - i AS d, 1 + abs(hashint4(100 * n + i)) % 6 AS quantity
FROM generate_series(0, 47) n, generate_series(1, 40) i;
CREATE TABLE sales AS SELECT a, b, c, d, quantity FROM generated WITH NO DATA;
CREATE FUNCTION check_month(month int, change text DEFAULT 'SELECT') RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    CREATE TEMP TABLE batch AS SELECT a, b, c, d, quantity FROM generated WHERE n = month ORDER BY i;
    EXECUTE change;
    INSERT INTO sales TABLE batch;
    DROP TABLE batch;
    RETURN QUERY SELECT detail FROM ree_check('periods') WHERE failed AND detail NOT LIKE 'Follows from%';
END $$;

BEGIN;
INSERT INTO sales SELECT a, b, c, d, quantity FROM generated WHERE n < 30 ORDER BY n, i;
SELECT count(*) > 0 AS is_watched FROM ree_watch('sales', ruleset => 'periods');
SAVEPOINT watched;
SELECT check_month(30, 'UPDATE batch SET b = b * 100, c = upper(c), d = d * 100, quantity = 1');
ROLLBACK TO watched;
SELECT n, check_month(n) FROM generate_series(30, 47) n;
ROLLBACK;

-- A history in no order shows no period, but the next month of the last year is one.
ALTER VIEW generated RENAME TO generated_with_names;
CREATE VIEW generated AS SELECT n, i, a, b, 'none' AS c, 0 AS d, quantity FROM generated_with_names;
BEGIN;
INSERT INTO sales SELECT a, b, c, d, quantity FROM generated WHERE n < 30 ORDER BY md5(n || ':' || i);
SELECT count(*) > 0 AS is_watched FROM ree_watch('sales', ruleset => 'periods');
SAVEPOINT watched;
SELECT check_month(30, 'UPDATE batch SET quantity = 1');
ROLLBACK TO watched;
SELECT n, check_month(n) FROM generate_series(30, 47) n;
ROLLBACK;

-- So is the first month of the next year.
BEGIN;
INSERT INTO sales SELECT a, b, c, d, quantity FROM generated WHERE n < 36 ORDER BY md5(n || ':' || i);
SELECT count(*) > 0 AS is_watched FROM ree_watch('sales', ruleset => 'periods');
SELECT n, check_month(n) FROM generate_series(36, 47) n;
ROLLBACK;

-- A part of the arrival date is a period before it first changes.
BEGIN;
CREATE VIEW days AS
SELECT day, extract(month FROM day)::int AS b FROM generate_series(0, 1999) i, LATERAL (SELECT date '2024-12-01' + i / 50 AS day) d;
CREATE TABLE visits AS SELECT *, row_number() OVER () AS id FROM days WHERE day < '2025-01-01';
SELECT count(*) > 0 AS is_watched FROM ree_watch('visits', ruleset => 'periods');
INSERT INTO visits SELECT *, 1550 + row_number() OVER () FROM days WHERE day = '2025-01-01';
SELECT rule, detail FROM ree_check('periods') WHERE failed;
ROLLBACK;

DROP SCHEMA watch_periods CASCADE;

-- Generates the table sales of :rows rows, the same every time, and beside it leads, which has
-- misspelled copies of a tenth of them, and the table of those pairs.
--
--   :skew   draws are raised to this power: at 8, half of the rows share a few values
--   :words  the words of a note. A description has a quarter as many
--   :extra  further columns, of which every third follows from the one before it
--
-- zip -> city -> state and product -> price, description hold in 99% of the rows.
CREATE FUNCTION pg_temp.draw(subject integer, stream integer, choices integer, skew float8 = 1)
RETURNS integer LANGUAGE sql IMMUTABLE AS $$
SELECT floor(choices * ((hashint4extended(subject, stream) & 1073741823) / 1073741824::float8) ^ skew)::integer
$$;

CREATE FUNCTION pg_temp.word(number integer) RETURNS text LANGUAGE sql IMMUTABLE AS $$
SELECT translate(left(md5(number::text), 5 + number % 4), '0123456789', 'ioulmnrstk')
$$;

CREATE FUNCTION pg_temp.prose(subject integer, words integer) RETURNS text LANGUAGE sql IMMUTABLE AS $$
SELECT string_agg(pg_temp.word(pg_temp.draw(subject, word_index, 20000, 3)), ' ' ORDER BY word_index)
FROM generate_series(1, words) AS word_index
$$;

CREATE FUNCTION pg_temp.noisy(id integer, stream integer, choice integer) RETURNS integer
LANGUAGE sql IMMUTABLE AS $$
SELECT CASE WHEN pg_temp.draw(id, stream, 100) > 0 THEN choice ELSE pg_temp.draw(id, -stream, 50) END
$$;

SELECT coalesce(string_agg(format(', pg_temp.draw(id, %s, %s) / %s AS c%s',
                                  100 + n - (n % 3) / 2, 4 << n / 3 % 8, 1 + (n % 3) / 2, n), ''), '') AS more
FROM generate_series(1, :extra) AS n \gset

DROP TABLE IF EXISTS sales, leads, sales_leads;
CREATE UNLOGGED TABLE sales AS
WITH products AS MATERIALIZED (
    SELECT product, pg_temp.prose(-product, :words / 4 + 1) AS description
    FROM generate_series(0, 50 + :rows / 200) AS product)
SELECT id,
       pg_temp.word(pg_temp.draw(id, 3, 3000, :skew)) || ' ' || pg_temp.word(pg_temp.draw(id, 4, 30000, :skew)) AS name,
       (10000 + zip)::text AS zip,
       initcap(pg_temp.word(pg_temp.noisy(id, 5, zip / 3))) AS city,
       'S' || pg_temp.noisy(id, 6, zip / 3 % 40) AS state,
       product, description,
       (5 + pg_temp.draw(pg_temp.noisy(id, 7, product), 8, 20000) / 100.0)::numeric(6, 2) AS price,
       date '2025-01-01' + pg_temp.draw(id, 9, 700, :skew) AS sold_on,
       pg_temp.prose(id, :words) AS note
       :more
FROM (SELECT id, pg_temp.draw(id, 1, 6 + :rows / 40, :skew) AS zip,
             pg_temp.draw(id, 2, 5 + :rows / 200, :skew) AS product
      FROM generate_series(1, :rows) AS id OFFSET 0) AS draws
JOIN products USING (product)
ORDER BY id;

CREATE UNLOGGED TABLE leads AS
SELECT id, overlay(name PLACING 'y' FROM 3) AS name, zip, city, note FROM sales WHERE id % 10 = 0;
CREATE UNLOGGED TABLE sales_leads AS SELECT id AS sale, id AS lead FROM leads;
ALTER TABLE sales ADD PRIMARY KEY (id);
ALTER TABLE leads ADD PRIMARY KEY (id);
VACUUM (FREEZE, ANALYZE) sales, leads, sales_leads;

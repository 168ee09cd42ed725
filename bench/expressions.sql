-- Generates the tables :orders, with :rows rows, and :lines, with one to three rows for each order,
-- deterministically. About one order in 1,000 has a wrong total, and as many have a wrong line.
CREATE OR REPLACE FUNCTION pg_temp.draw(id integer, stream integer, choices integer) RETURNS integer
LANGUAGE sql IMMUTABLE AS
$$ SELECT ((hashint4extended(id, stream) & 2147483647) % choices)::integer $$;

DROP TABLE IF EXISTS :"orders", :"lines";
CREATE UNLOGGED TABLE :"orders" AS
SELECT id,
       'OR-' || lpad(id::text, 8, '0') AS code,
       'user' || customer || '@example.com' AS email,
       (ARRAY['US', 'DE', 'FR', 'JP', 'BR'])[1 + customer % 5] AS country,
       (10000 + customer % 30000)::text AS zip,
       (ARRAY['open', 'paid', 'shipped', 'returned'])[1 + stage] AS status,
       (ARRAY['air', 'rail', 'road', 'sea'])[1 + pg_temp.draw(id, 10, 4)] AS ship_mode,
       ordered_on,
       extract(year FROM ordered_on)::integer AS order_year,
       CASE WHEN stage >= 2 THEN ordered_on + pg_temp.draw(id, 11, 8) END AS shipped_on,
       quantity,
       unit_price,
       (0.05 * pg_temp.draw(id, 12, 5))::numeric(3, 2) AS discount,
       quantity * unit_price AS net,
       round(quantity * unit_price * 0.2, 2) AS tax,
       shipping,
       quantity * unit_price + round(quantity * unit_price * 0.2, 2) + shipping
           + (pg_temp.draw(id, 13, 1000) = 0)::integer AS total
-- OFFSET 0 keeps the planner from evaluating each draw once per reference.
FROM (SELECT id, pg_temp.draw(id, 1, :rows / 10) AS customer, pg_temp.draw(id, 2, 4) AS stage,
             DATE '2020-01-01' + pg_temp.draw(id, 3, 1500) AS ordered_on,
             1 + pg_temp.draw(id, 4, 20) AS quantity,
             (1 + 0.01 * pg_temp.draw(id, 5, 20000))::numeric(8, 2) AS unit_price,
             (2.5 * pg_temp.draw(id, 6, 5))::numeric(4, 2) AS shipping
      FROM generate_series(1, :rows) AS id OFFSET 0) AS draws;

CREATE UNLOGGED TABLE :"lines" AS
SELECT id AS order_id, line_number, pg_temp.draw(id, 20 + line_number, 20000) AS product_id,
       CASE WHEN line_number > 1 THEN round(net / 4, 2)
            ELSE net - id % 3 * round(net / 4, 2) + (pg_temp.draw(id, 20, 1000) = 0)::integer
       END AS amount
FROM :"orders", generate_series(1, 1 + id % 3) AS line_number;

ALTER TABLE :"orders" ADD PRIMARY KEY (id);
ALTER TABLE :"lines" ADD PRIMARY KEY (order_id, line_number);
VACUUM (FREEZE, ANALYZE) :"orders", :"lines";

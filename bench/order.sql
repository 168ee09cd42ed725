-- A table for order rules: psql -v name=TABLE -v rows=COUNT -f order.sql
-- Rows are stored in random order. `started`, `odometer` and `fuel` rise together, `ended` follows
-- `started` with jitter, and `speed` and `price` are independent of all other columns.
DROP TABLE IF EXISTS :"name";
SELECT setseed(0.5);
CREATE TABLE :"name" AS
SELECT i % 1000 AS vehicle,
       timestamp '2020-01-01' + i * interval '1 minute' AS started,
       timestamp '2020-01-01' + (i + 60 * random()) * interval '1 minute' AS ended,
       3 * i::bigint + (2 * random())::int AS odometer,
       (i / 7.0)::numeric(12, 2) AS fuel,
       (1e6 * random())::int AS speed,
       (1e6 * random())::int AS price
FROM generate_series(1, :rows) AS i
ORDER BY hashint4(i);
VACUUM (FREEZE, ANALYZE) :"name";

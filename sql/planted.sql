-- One planted rule under 1% noise among independent columns, at several table sizes and cardinalities.
-- Each case must be found, and no rule may name an independent column.
SET client_min_messages = warning;
CREATE SCHEMA planted;
SET search_path = planted, public;
CREATE FUNCTION draw(i int, stream int, upper_bound int) RETURNS int IMMUTABLE LANGUAGE sql
RETURN (hashint4extended(i, stream) & 2147483647) % upper_bound;

-- `columns` may use i, the flag `bad`, and the independent integers p, q and r below 1000.
CREATE TABLE cases (name text, columns text, expected_pattern text);
INSERT INTO cases VALUES
    ('constant', $$'s' || p % 5 AS x, CASE WHEN p % 5 = 0 AND NOT bad THEN 1 ELSE q % 9 END AS y$$, $$x = 's0' -> y = 1$$),
    ('constant flag', $$'s' || p % 5 AS x, CASE WHEN p % 5 = 0 THEN NOT bad ELSE q % 2 = 0 END AS y$$, $$x = 's0' -> y$$),
    ('two constants', $$'s' || p % 3 AS x, 't' || r % 3 AS z, CASE WHEN p % 3 = 0 AND r % 3 = 0 AND NOT bad THEN 'u0' ELSE 'u' || q % 6 END AS y$$,
     $$x = 's0', z = 't0' -> y = 'u0'$$),
    ('dependency', $$p % 50 AS x, draw(CASE WHEN bad THEN i ELSE p % 50 END, 20, 12) AS y$$, '^x -> y$'),
    ('dependency on a flag', $$'k' || p % 50 AS x, (draw(p % 50, 20, 2) = 0) <> bad AS y$$, '^x -> y$'),
    ('composite dependency', $$p % 8 AS x, q % 9 AS z, draw(CASE WHEN bad THEN i ELSE p % 8 * 9 + q % 9 END, 20, 30) AS y$$, '^x, z -> y$'),
    ('conditional dependency', $$'c' || r % 3 AS z, 'k' || p % 60 AS x, 'v' || draw(CASE WHEN bad OR r % 3 > 0 THEN i ELSE p % 60 END, 20, 25) AS y$$,
     $$z = 'c0'.* -> y$$),
    ('equality', $$p AS x, CASE WHEN bad THEN q ELSE p END AS y$$, '^(x = y|y = x)$'),
    ('difference', $$p + 1000 AS x, q AS z, p + 1000 - q + bad::int * r AS y$$, '^x = z \+ y$'),
    ('weighted sum', $$p AS x, q AS z, 2 * p + 3 * q + bad::int * r AS y$$, '^y = 2 \* x \+ 3 \* z$'),
    ('product', $$1 + p % 20 AS x, q / 4.0 AS z, (1 + p % 20) * q / 4.0 + bad::int AS y$$, '^y = x \* z$'),
    ('ratio', $$p + 1 AS x, 1 + q % 90 AS z, round((p + 1.0) / (1 + q % 90), 2) + bad::int AS y$$, 'y.* / nullif'),
    ('share', $$p + 1 AS x, q + 1 AS z, round((p + 1.0) / (p + q + 2), 3) + bad::int AS y$$, 'y - x::numeric / nullif\(x::numeric \+ z'),
    ('margin', $$1 + p % 9 AS x, (q + 300) / 4.0 AS z, r / 4.0 AS w, (1 + p % 9) * (q + 300 - r) / 4.0 + bad::int AS y$$, '^y = x::numeric \* \(z - w\)$'),
    ('greatest', $$p AS x, q AS z, greatest(p, q) + bad::int AS y$$, '^y = greatest\(x, z\)$'),
    ('decade', $$1900 + p % 120 AS x, (1900 + p % 120) / 10 * 10 + 10 * bad::int AS y$$, '^y = floor\(x::numeric / 10\) \* 10$'),
    ('comparison flag', $$p / 4.0 AS x, q / 4.0 AS z, (p > q) <> bad AS y$$, '= \(x (>|<=) z\)$'),
    ('unequal columns', $$'t' || p % 6 AS x, 't' || (p + CASE WHEN bad THEN 0 ELSE 1 + q % 5 END) % 6 AS y$$, '^x <> y$'),
    ('duration by category', $$'s' || r % 3 AS z, date '2020-01-01' + p AS x, date '2020-01-01' + p + q % (2 + 4 * (r % 3)) + 20 * bad::int AS y$$,
     $$^z = 's0' -> y - x <= 1$$),
    ('dominant value', $$CASE WHEN p < 400 THEN 'US' ELSE 'c' || p % 90 END AS x, CASE WHEN (p < 400 AND r % 4 > 0) OR bad THEN q END AS y$$,
     $$^y IS NOT NULL -> x = 'US'$$),
    ('weekday name', $$timestamp '2020-01-01' + i * interval '977 min' AS x, to_char(timestamp '2020-01-01' + (i + 2 * bad::int) * interval '977 min', 'FMDay') AS y$$,
     $$^y = to_char\(x, 'FMDay'\)$$),
    ('exact dependency of nearly equal codes', $$CASE WHEN p < 30 THEN 3 WHEN p < 42 THEN 2 ELSE 1 END AS x, CASE WHEN p < 30 THEN 3 ELSE 1 END AS y$$, '^(x -> y|x = y|y = x)$'),
    ('date order', $$date '2020-01-01' + p AS x, date '2020-01-01' + p + CASE WHEN bad THEN -9 ELSE q % 30 END AS y$$, '^x <=? y$'),
    ('date offset', $$date '2020-01-01' + p AS x, date '2020-01-01' + p + 30 + bad::int AS y$$, '^y - x = 30$'),
    ('amount order', $$p / 4.0 AS x, CASE WHEN bad THEN p / 4.0 + 9 ELSE round(p * q / 4000.0, 2) END AS y$$, '^y <=? x$'),
    ('NULL implication', $$'s' || p % 4 AS x, CASE WHEN p % 4 = 0 AND NOT bad OR p % 4 > 0 AND r % 2 = 0 THEN q END AS y$$,
     $$x = 's0' -> y IS NOT NULL$$),
    ('list', $$'s' || p % 6 AS x, CASE WHEN p % 6 < 2 AND bad OR p % 6 > 1 AND r % 3 > 0 THEN q END AS y$$, $$x IN \('s0', 's1'\) -> y IS NULL$$),
    ('threshold', $$p % 90 AS x, (p % 90 >= 18) <> bad AS y$$, 'x [<>]=? 1[78]'),
    ('one-sided threshold', $$p AS x, CASE WHEN p > 700 AND NOT bad THEN 'freight' ELSE (ARRAY['freight', 'post', 'van'])[1 + q % 3] END AS y$$,
     $$x >=? (69|70)\d -> y = 'freight'$$),
    ('range by category', $$'s' || p % 3 AS x, CASE WHEN p % 3 = 0 AND NOT bad THEN q % 18 ELSE q % 90 END AS y$$, $$x = 's0' -> y <=? 1[78]$$),
    ('sign', $$'s' || p % 3 AS x, CASE WHEN (p % 3 = 0) <> bad THEN -1 ELSE 1 END * (q + 1) / 4.0 AS y$$, 'y [<>]=? 0'),
    ('prefix', $$md5(i::text) AS x, left(md5((i + bad::int)::text), 2) AS y$$, 'y = left\(x, 2\)'),
    ('date part', $$date '2020-01-01' + p AS x, extract(month FROM date '2020-01-01' + p + 40 * bad::int)::int AS y$$, 'y = extract\(month'),
    ('key', $$'user' || i - bad::int || '@example.com' AS x$$, '^UNIQUE \(x\)$'),
    ('composite key', $$i / 10 AS x_id, i % 10 + bad::int AS y$$, '^UNIQUE \(x_id, y\)$');

CREATE FUNCTION test_case(planted cases, row_count int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    summaries text[];
BEGIN
    EXECUTE format($query$
        CREATE TABLE t AS
        SELECT draw(i, 1, 4) AS noise_a, 'n' || draw(i, 2, 30) AS noise_b, draw(i, 3, 99999) / 100.0 AS noise_c, %s,
               date '2020-01-01' + draw(i, 4, 1000) AS noise_d, nullif(draw(i, 5, 3), 0) AS noise_e
        FROM generate_series(1, %s) i,
             LATERAL (SELECT draw(i, 10, 100) = 0 AS bad, draw(i, 11, 1000) AS p, draw(i, 12, 1000) AS q, draw(i, 13, 1000) AS r) drawn
    $query$, planted.columns, row_count);
    summaries := ARRAY(SELECT summary FROM ree_discover('t', save => false));
    DROP TABLE t;
    IF EXISTS (SELECT FROM unnest(summaries) summary WHERE summary ~ planted.expected_pattern)
       AND summaries::text !~ 'noise' THEN
        RETURN NULL;
    END IF;
    RETURN summaries;
END $$;
\pset format unaligned
SELECT count(*) AS case_count FROM cases;
SELECT name, row_count, found FROM cases, unnest('{1000,5000,30000}'::int[]) row_count, test_case(cases, row_count) found
WHERE found IS NOT NULL ORDER BY name, row_count;

-- A large table screens the longer rules on a sample, which must keep those with small groups too.
SELECT name, found
FROM (SELECT * FROM cases WHERE name IN ('two constants', 'composite dependency', 'conditional dependency')
      UNION ALL VALUES
      ('groups of two', $$'a' || i / 2 % 250 AS x, 'b' || i / 500 AS z, 'v' || draw(CASE WHEN bad THEN -i ELSE i / 2 END, 20, 30) AS y$$,
       '^x, z -> y$'),
      ('condition and small groups', $$'c' || r % 3 AS z, 'k' || i / 9 AS x, 'v' || draw(CASE WHEN bad OR r % 3 > 0 THEN -i ELSE i / 9 END, 20, 25) AS y$$,
       $$z = 'c0'.* -> y$$),
      ('rare pattern', $$'s' || p % 8 AS x, 't' || r % 8 AS z, CASE WHEN p % 8 = 0 AND r % 8 = 0 AND NOT bad THEN 'u0' ELSE 'u' || q % 6 END AS y$$,
       $$x = 's0', z = 't0' -> y = 'u0'$$)) large,
     test_case(ROW(name, columns, expected_pattern), 100000) found
WHERE found IS NOT NULL ORDER BY name;
CREATE TABLE staff AS
SELECT i AS id, 1 + draw(i, 1, 40000) AS manager_id, 'g' || i % 4 AS grade,
       CASE WHEN (1 + draw(i, 1, 40000)) % 4 = 0 THEN 'head office' ELSE 'site' || draw(i, 2, 5) END AS site
FROM generate_series(1, 40000) i;
ALTER TABLE staff ADD PRIMARY KEY (id), ADD FOREIGN KEY (manager_id) REFERENCES staff (id);
SELECT summary FROM ree_discover('staff', '{staff}', save => false) ORDER BY summary COLLATE "C";

-- A rule on a lookup's category explains those on its members, and a price identifies no product.
CREATE TABLE products AS SELECT i AS id, md5(i::text) AS name, 'c' || i % 5 AS category, draw(i, 1, 20000) / 100.0 AS price FROM generate_series(1, 40) i;
ALTER TABLE products ADD PRIMARY KEY (id);
CREATE TABLE orders AS
SELECT id AS product_id, price + (draw(i, 2, 100) = 0)::int AS unit_price,
       CASE WHEN category = 'c0' AND draw(i, 3, 100) > 0 THEN 'freight' ELSE 'van' || draw(i, 4, 3) END AS carrier
FROM generate_series(1, 10000) i JOIN products ON id = 1 + draw(i, 5, 40);
SELECT summary FROM ree_discover('orders', '{products}', save => false) ORDER BY summary COLLATE "C";

DROP SCHEMA planted CASCADE;

-- Default discovery finds a planted rule of each kind under 1% noise, and nothing in random columns.
SET client_min_messages = warning;
CREATE SCHEMA generators;
SET search_path = generators, public;
CREATE FUNCTION draw(i int, salt text, upper_bound int) RETURNS int IMMUTABLE LANGUAGE sql
RETURN ('x' || substr(md5(salt || i), 1, 7))::bit(28)::int % upper_bound;
CREATE FUNCTION is_noise(i int, salt text) RETURNS boolean IMMUTABLE LANGUAGE sql RETURN draw(i, salt, 100) = 0;
CREATE FUNCTION list_rules(source regclass, related regclass[] DEFAULT NULL)
RETURNS TABLE (kind text, summary text, is_exact boolean) LANGUAGE sql BEGIN ATOMIC
    SELECT kind, summary, violations = 0 FROM ree_discover(source, related) ORDER BY kind COLLATE "C", summary COLLATE "C";
END;

CREATE TABLE invoices AS
SELECT quantity, price, discount, net, tax, shipping,
       net + tax + coalesce(shipping, 0) + CASE WHEN is_noise(i, 'e') THEN 7 ELSE 0 END AS total
FROM generate_series(1, 4000) i,
     LATERAL (SELECT 1 + draw(i, 'q', 9) AS quantity, round((100 + draw(i, 'p', 9000)) / 100.0, 2) AS price,
                     round(draw(i, 'd', 5) / 20.0, 2) AS discount, round(draw(i, 't', 50000) / 100.0, 2) AS tax,
                     CASE WHEN draw(i, 'n', 3) > 0 THEN round(draw(i, 's', 50000) / 100.0, 2) END AS shipping) base,
     LATERAL (SELECT round(quantity * price * (1 - discount), 2) + CASE WHEN is_noise(i, 'f') THEN 3 ELSE 0 END AS net) derived;
SELECT * FROM list_rules('invoices');

CREATE TABLE fares AS
SELECT vendor, fare, tip, fee, fare + tip + CASE WHEN vendor = 'a' THEN fee ELSE draw(i, 'x', 900) END + is_noise(i, 'e')::int AS total
FROM generate_series(1, 4000) i,
     LATERAL (SELECT chr(97 + draw(i, 'v', 2)) AS vendor, draw(i, 'f', 900) AS fare, draw(i, 't', 900) AS tip, draw(i, 'g', 900) AS fee) base;
SELECT * FROM list_rules('fares') WHERE kind = 'arithmetic';

CREATE TABLE loans AS
SELECT opened_on, term_days, opened_on + term_days + is_noise(i, 'e')::int AS due_on,
       extract(year FROM opened_on)::int + is_noise(i, 'y')::int AS opened_year,
       first_name, last_name, first_name || CASE WHEN is_noise(i, 'n') THEN '-' ELSE ' ' END || last_name AS borrower
FROM generate_series(1, 4000) i,
     LATERAL (SELECT date '2015-01-01' + draw(i, 'o', 3000) AS opened_on, 1 + draw(i, 't', 400) AS term_days,
                     'F' || translate(draw(i, 'f', 40)::text, '0123456789', 'abcdefghij') AS first_name,
                     'L' || translate(draw(i, 'l', 40)::text, '0123456789', 'klmnopqrst') AS last_name) base;
SELECT * FROM list_rules('loans');

CREATE TABLE tickets AS
SELECT status, used, used + CASE WHEN is_noise(i, 'o') THEN -1 - draw(i, 'x', 300) ELSE draw(i, 'a', 100) END AS allowed,
       CASE WHEN (status = 'closed') <> is_noise(i, 'c') THEN draw(i, 'b', 30) || '@' END AS closed_by,
       CASE WHEN has_address THEN draw(i, 's', 500) || ' St' END AS street,
       CASE WHEN has_address <> is_noise(i, 'z') THEN 'Z' || draw(i, 'p', 500) END AS zip,
       score, CASE WHEN (score > 600) <> is_noise(i, 'g') THEN 'pass' ELSE 'fail' END AS result
FROM generate_series(1, 4000) i,
     LATERAL (SELECT (ARRAY['open', 'held', 'closed'])[1 + draw(i, 't', 3)] AS status, 3000 + draw(i, 'u', 1000) AS used,
                     draw(i, 'h', 2) = 0 AS has_address, draw(i, 'r', 1000) AS score) base;
SELECT * FROM list_rules('tickets');

CREATE TABLE readings AS
SELECT meter_id, date '2024-01-01' + day AS read_on,
       sum(1 + draw(meter_id * 1000 + day, 'r', 20)) OVER (PARTITION BY meter_id ORDER BY day) + draw(meter_id, 'b', 5000)
       - CASE WHEN is_noise(meter_id * 1000 + day, 'e') THEN 100 ELSE 0 END AS consumed
FROM generate_series(1, 40) meter_id, generate_series(1, 100) day;
SELECT * FROM list_rules('readings');

CREATE TABLE stays AS
SELECT room_id, ends_at - length AS starts_at, ends_at
FROM (SELECT room_id, length, timestamp '2024-01-01' + sum(length + draw(n, 'g', 300) * interval '1 minute')
                                                       OVER (PARTITION BY room_id ORDER BY n) AS ends_at
      FROM generate_series(1, 3000) n, LATERAL (SELECT n % 30 AS room_id, (60 + draw(n, 'l', 3000)) * interval '1 minute' AS length) base) periods;
SELECT * FROM list_rules('stays');

-- No foreign key is declared.
CREATE TABLE parts AS SELECT i AS id, round((100 + draw(i, 'p', 9000)) / 100.0, 2) AS price FROM generate_series(1, 200) i;
CREATE TABLE lines AS
SELECT 1 + draw(i, 'o', 1000) AS order_id, id AS part_id, quantity, quantity * price + is_noise(i, 'e')::int AS amount
FROM generate_series(1, 4000) i, LATERAL (SELECT 1 + draw(i, 'q', 9) AS quantity) base, parts WHERE id = 1 + draw(i, 'a', 200);
CREATE TABLE orders AS
SELECT order_id AS id, sum(amount) + is_noise(order_id, 't')::int AS total, count(*)::int AS line_count FROM lines GROUP BY order_id;
SELECT * FROM list_rules('lines', '{parts}');
SELECT * FROM list_rules('orders', '{lines}');

-- A skewed consequence, and a dependency that is only a NULL pattern.
CREATE TABLE skewed AS
SELECT i % 200 AS a, CASE WHEN i % 67 = 0 THEN 'C' || 190 + i / 67 % 10 WHEN i % 200 < 190 THEN 'US' ELSE 'C' || i % 200 END AS b
FROM generate_series(1, 20000) i;
SELECT * FROM list_rules('skewed');
CREATE TABLE applications AS
SELECT CASE WHEN i % 5 = 0 THEN 'joint' ELSE 'single' END AS type, CASE WHEN i % 5 = 0 THEN draw(i, 's', 3) END AS partner_status
FROM generate_series(1, 5000) i;
SELECT * FROM list_rules('applications');

-- A staging table gives the rules of its clean, typed copy.
CREATE TABLE typed AS
SELECT 10000 + i % 100 AS zip, 'Town' || chr(97 + i % 100 / 4) AS city, net, tax, CASE WHEN draw(i, 'g', 10) > 0 THEN net + tax END AS gross
FROM generate_series(1, 4000) i, LATERAL (SELECT draw(i, 'n', 9000) AS net, draw(i, 't', 9000) AS tax) base;
CREATE TABLE staged AS
SELECT zip::text, CASE net % 19 WHEN 0 THEN upper(city) WHEN 1 THEN city || ' ' ELSE city END AS city,
       net::text, tax::text, coalesce(gross::text, 'N/A') AS gross FROM typed;
SELECT * FROM list_rules('typed');
SELECT * FROM list_rules('staged');

-- Independent columns of every type.
CREATE FUNCTION count_accidents(seed int, row_count int) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    rule_count bigint;
BEGIN
    CREATE TABLE noise AS
    SELECT draw(i, 'a', 5) AS a, draw(i, 'b', 100) AS b, draw(i, 'c', 100)::smallint AS c, draw(i, 'd', 100000) / 100.0 AS d,
           draw(i, 'e', 1000)::float8 / 7 AS e, date '2020-01-01' + draw(i, 'f', 900) AS f, date '2021-01-01' + draw(i, 'g', 900) AS g,
           timestamptz '2020-01-01' + draw(i, 'h', 9999999) * interval '7 s' AS h, draw(i, 'j', 2) = 0 AS j,
           nullif('k' || draw(i, 'k', 4), 'k0') AS k, CASE WHEN draw(i, 'l', 10) = 0 THEN draw(i, 'm', 50) ELSE 0 END AS l,
           nullif(draw(i, 'n', 3), 0) AS n_id, md5(draw(i, 'o', 30)::text)::uuid AS o, draw(i, 'p', 60) * interval '1 minute' AS p
    FROM generate_series(seed * 100000, seed * 100000 + row_count - 1) i;
    rule_count := (SELECT count(*) FROM ree_discover('noise', save => false) WHERE summary !~ '^UNIQUE \(\w+\)$');
    DROP TABLE noise;
    RETURN rule_count;
END $$;
SELECT row_count, sum(count_accidents(seed, row_count)) AS rules
FROM generate_series(1, 3) seed, unnest('{0,1,30,300,5000}'::int[]) row_count GROUP BY row_count ORDER BY row_count;

-- Every saved rule has the counts that PostgreSQL gives it, and the text that discovery returned.
SELECT count(*) > 20 AS has_rules, count(*) FILTER (WHERE (m.support, m.violations) <> (r.support, r.violations)) AS miscounted
FROM ree_rules r, ree_measure(r.rule_id) m WHERE r.tables[1] LIKE 'generators.%';
CREATE TABLE returned AS
SELECT rule_id, rule, patterns, kind, summary FROM ree_discover('tickets') UNION ALL
SELECT rule_id, rule, patterns, kind, summary FROM ree_discover('loans') UNION ALL
SELECT rule_id, rule, patterns, kind, summary FROM ree_discover('readings') UNION ALL
SELECT rule_id, rule, patterns, kind, summary FROM ree_discover('staged');
TABLE returned EXCEPT SELECT rule_id, rule, patterns, kind, summary FROM ree_rules;
SELECT count(*) FROM ree_rediscover('tickets');

-- The result depends neither on the order of the rows nor on the threads.
CREATE TABLE shuffled AS SELECT * FROM invoices ORDER BY md5(invoices::text);
SET ree.threads = 1;
SELECT summary, score FROM ree_discover('shuffled', save => false) EXCEPT SELECT summary, score FROM ree_rules WHERE ruleset = 'invoices';
RESET ree.threads;

-- The arguments select among the generated rules.
SELECT summary FROM ree_discover('loans', predicates => '{derived}', save => false) ORDER BY summary COLLATE "C";
SELECT summary FROM ree_discover('loans', consequences => '{opened_year}', save => false);
SELECT count(*) FROM ree_discover('tickets', max_rules => 2, save => false);
SELECT kind, summary FROM ree_discover('tickets', predicates => '{not_null,domain,range,format}', save => false)
ORDER BY kind COLLATE "C", summary COLLATE "C";

SELECT verdict, because FROM ree_explain('loans: -> opened_year = extract(year FROM opened_on)');
SELECT verdict, because FROM ree_explain('loans: -> due_on = opened_on + term_days');
SELECT verdict FROM ree_explain('tickets: -> score < used');
SELECT verdict FROM ree_explain('tickets: -> score + 1 = used');

-- A schema: each rule once, under its table. An unreadable table does not fail the others.
CREATE SCHEMA sales;
ALTER TABLE parts SET SCHEMA sales;
ALTER TABLE lines SET SCHEMA sales;
ALTER TABLE orders SET SCHEMA sales;
CREATE TABLE sales.secrets AS SELECT 1 AS id;
CREATE ROLE regress_analyst;
GRANT USAGE ON SCHEMA sales TO regress_analyst;
GRANT SELECT ON sales.parts, sales.lines, sales.orders TO regress_analyst;
SET ROLE regress_analyst;
SELECT source_table, kind, summary FROM ree_discover_schema('sales') ORDER BY source_table::text, kind COLLATE "C", summary COLLATE "C";
SELECT ruleset, (SELECT count(*) FROM ree_rediscover(ruleset)) AS changes FROM ree_runs WHERE owner = current_user ORDER BY ruleset;
SELECT * FROM ree_discover_schema('sales', predicates => '{none}');
SELECT sum(ree_delete_ruleset(ruleset)) > 0 AS deleted FROM ree_runs WHERE owner = current_user;
RESET ROLE;
SELECT sum(ree_delete_ruleset(ruleset)) > 0 AS deleted FROM ree_runs WHERE source ~ '^(generators|sales)\.';
-- Undeclared keys: composite with prefixes, to the same table, and in both directions between small tables.
CREATE SCHEMA firm;
CREATE TABLE firm.store AS SELECT i AS store_id, i AS manager_staff_id FROM generate_series(1, 2) i;
CREATE TABLE firm.staff AS SELECT i AS staff_id, i AS store_id FROM generate_series(1, 2) i;
CREATE TABLE firm.shelf AS SELECT i / 10 AS s_aisle, i % 10 AS s_level FROM generate_series(0, 99) i;
CREATE TABLE firm.item AS
SELECT i AS id, nullif(i / 7, 0) AS parent_id, 1 + i % 2 AS store_id, draw(i, 'a', 10) AS i_aisle, draw(i, 'l', 10) AS i_level
FROM generate_series(1, 500) i;
ALTER TABLE firm.shelf ADD PRIMARY KEY (s_aisle, s_level);
ALTER TABLE firm.item ADD PRIMARY KEY (id);
SELECT source_table, summary FROM ree_discover_schema('firm', save => false) WHERE kind = 'references'
ORDER BY source_table::text, summary COLLATE "C";
SELECT source_table, summary FROM ree_discover_schema('firm', '{references}', save => false) ORDER BY source_table::text, summary COLLATE "C";
-- Copies of one table share their keys, but do not refer to each other.
CREATE SCHEMA copies;
CREATE TABLE copies.january AS SELECT md5(i::text) AS code, draw(i, 'c', 50) AS quantity FROM generate_series(1, 200) i;
CREATE TABLE copies.february AS TABLE copies.january;
SELECT source_table, summary FROM ree_discover_schema('copies', save => false) ORDER BY source_table::text, summary COLLATE "C";
-- A flag that goes with one part of a total is not a multiple of the other parts.
CREATE TABLE copies.fares AS
SELECT kind, fare, tip, tax, fare + tip + tax AS total
FROM generate_series(1, 3000) i,
     LATERAL (SELECT 1 + (draw(i, 'k', 4) = 0)::int AS kind, draw(i, 'f', 9000) / 100.0 AS fare, draw(i, 't', 900) / 100.0 AS tip) drawn,
     LATERAL (SELECT (2 - kind) * 0.5 AS tax) derived;
SELECT summary FROM ree_discover('copies.fares', save => false) WHERE summary ~ 'total';

DROP SCHEMA generators, sales, firm, copies CASCADE;
DROP ROLE regress_analyst;

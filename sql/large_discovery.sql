-- Discovery on a table that does not fit in memory.
CREATE SCHEMA large_discovery;
SET search_path = large_discovery, public;
SET client_min_messages = warning;

CREATE FUNCTION draw(subject int, stream int, choices int) RETURNS int LANGUAGE sql IMMUTABLE AS
$$ SELECT ((hashint4extended(subject, stream) & 2147483647) % choices)::int $$;

-- Zips have about four rows each, too few for a uniform sample. `note` takes the room.
CREATE TABLE shops AS SELECT i AS id, 'chain' || i % 7 AS chain FROM generate_series(0, 39) i;
ALTER TABLE shops ADD PRIMARY KEY (id);
CREATE TABLE sales AS
SELECT i AS id, zip, CASE WHEN draw(i, 2, 100) > 0 THEN 'city' || draw(zip, 3, 500) WHEN i % 2 = 0 THEN 'x' END AS city,
       kind, CASE WHEN kind = 'a' AND draw(i, 5, 50) > 0 THEN 1 ELSE draw(i, 6, 9) END AS fee,
       shop, 'chain' || (shop + (draw(i, 8, 200) = 0)::int) % 7 AS chain, repeat(md5(i::text), 6) AS note
FROM generate_series(1, 50000) i,
     LATERAL (SELECT draw(i, 1, 12000), chr(97 + draw(i, 4, 5)), draw(i, 7, 40)) AS drawn (zip, kind, shop);
ALTER TABLE sales ADD PRIMARY KEY (id);
CREATE TABLE shuffled AS SELECT * FROM sales ORDER BY note;
ALTER TABLE shuffled ADD PRIMARY KEY (id);
ANALYZE sales, shuffled, shops;

CREATE FUNCTION found(arguments text, memory text DEFAULT '9MB')
RETURNS TABLE (rule text, support bigint, violations bigint, exceptions bigint, patterns int)
LANGUAGE plpgsql SET ree.max_memory = '1GB' AS $$
BEGIN
    PERFORM set_config('ree.max_memory', memory, true);
    RETURN QUERY EXECUTE format(
        'SELECT rule, support, violations, exceptions, patterns FROM ree_discover(%s)', arguments);
END $$;

SELECT * FROM found($$'sales'$$);
SELECT source_rows, min_rows, sampling, sample_ratio < 0.2 AS small, exhaustive, phase_seconds ? 'confirm' AS confirmed
FROM ree_runs WHERE ruleset = 'sales';
SELECT * FROM found($$'sales'$$, '1GB') EXCEPT SELECT * FROM found($$'sales'$$);
SELECT replace(rule, 'shuffled', 'sales'), support FROM found($$'shuffled'$$)
EXCEPT SELECT rule, support FROM found($$'sales'$$);

-- Whatever the kinds, each pattern is one that the exact search finds too, with the same counts.
SELECT number, count(*) > 0 AS any, count(*) FILTER (WHERE exact.rule IS NULL) AS not_exact
FROM unnest(ARRAY[
         $$predicates => '{equal,constant}', min_confidence => 0.97, min_rows => 0.1$$,
         $$predicates => '{equal,constant,null,order}', min_rows => 0.15, min_confidence => 0.4$$,
         $$predicates => '{equal,constant,unequal,one_sided}', min_rows => 0.15, min_confidence => 0.15,
           consequences => '{t0.fee = t1.fee}', exclude_columns => '{zip,city,shop}'$$,
         $$predicates => '{equal,constant,unequal}', min_rows => 0.15, min_confidence => 0.85,
           consequences => '{chain}', exclude_columns => '{zip,city,shop,fee}'$$,
         $$related => '{shops}', joins => '{sales.shop = shops.id}', consequences => '{chain}'$$]) WITH ORDINALITY AS search (options, number),
     concat($$'sales', reduce => false, expand => true, max_predicates => 2, save => false, $$, options) arguments,
     LATERAL (SELECT array_agg(e) FROM found(arguments || $$, sampling => 'none', pruning => 'none'$$, '1GB') e) AS whole (rules),
     found(arguments) sketched
     LEFT JOIN LATERAL (SELECT sketched.rule WHERE sketched::text = ANY (rules::text[])) exact ON true
GROUP BY number ORDER BY number;

-- Without a key, and with few different rows.
CREATE VIEW repeated AS
SELECT kind, fee, repeat(kind, 2) AS twice FROM sales, generate_series(1, 12);
SELECT * FROM found($$'repeated'$$, '4MB');

-- In the sketch, zip -> state follows from two exact rules. In the table one of them has exceptions.
CREATE VIEW chained AS
SELECT zip, zip % 400 AS district, (zip + (zip = 7)::int) % 20 AS state, note FROM sales;
SELECT rule, violations FROM found($$'chained', predicates => '{equal}', save => false$$);

-- What needs all the rows is refused, with the amount.
CREATE FUNCTION refusal(arguments text, memory text DEFAULT '9MB') RETURNS text LANGUAGE plpgsql AS $$
DECLARE detail text;
BEGIN
    RETURN (SELECT count(*) || ' rules' FROM found(arguments, memory));
EXCEPTION WHEN configuration_limit_exceeded THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN detail;
END $$;
SELECT regexp_replace(refusal($$'sales', $$ || options), 'about \d+', 'about N') AS refusal
FROM unnest(ARRAY[$$sampling => 'none'$$, $$predicates => '{similar}'$$, $$predicates => '{unique}'$$,
                  'max_variables => 3', $$related => '{sales}', joins => '{sales.shop = sales.id}'$$]) options;

-- The amount is enough, also where the planner is wrong about the widths or the rows.
CREATE VIEW long_texts AS SELECT i % 5 AS a, repeat('x', 100000) || i AS text FROM generate_series(1, 700) i;
CREATE VIEW underrated AS SELECT i, i % 5 AS a FROM (SELECT 1000000 AS n OFFSET 0) size, generate_series(1, n) i;
SELECT arguments, refusal(arguments || ', save => false', amount) ~ 'rules' AS amount_is_enough
FROM unnest(ARRAY[$$'sales'$$, $$'shops', related => '{sales}', columns => '{shops.id,note}'$$,
                  $$'long_texts', sampling => 'none'$$, $$'underrated', sampling => 'none'$$]) arguments,
     substring(refusal(arguments, '2MB'), 'about (\d+MB)') amount;
SELECT refusal($$'sales', predicates => '{equal,constant,unequal,one_sided}', min_rows => 2, reduce => false$$, '20MB');

SELECT count(ree_delete_ruleset(name)) FROM unnest('{sales,shuffled,repeated}'::text[]) name;
DROP SCHEMA large_discovery CASCADE;

-- ree_report: example rows with their expected values, and histories with their passing ranges.
SET client_min_messages = warning;
CREATE SCHEMA report;
SET search_path = report, public;
CREATE VIEW examples AS
SELECT r ->> 'summary' AS summary, e -> 'row_key' AS row_key, e -> 'identifying_values' AS identifying_values,
       e -> 'row_values' AS row_values, e ->> 'is_new' AS is_new, r ->> 'expected_subject' AS subject,
       e ->> 'expected' AS expected
FROM jsonb_array_elements(ree_report('lines', max_cells => 0, max_examples => 1) -> 'rules') r,
     jsonb_array_elements(r -> 'examples') e;

-- The table `lines` has no primary key. Row 7 is a known offender, and row 1000 a new one.
CREATE TABLE parts AS SELECT i AS id, 10 * i AS price, 50 AS sold FROM generate_series(0, 9) i;
ALTER TABLE parts ADD PRIMARY KEY (id);
CREATE TABLE lines AS
SELECT i AS number, i % 10 AS part, 10 * (i % 10) AS price, 'City ' || i % 10 AS city, 2 AS quantity,
       20 * (i % 10) AS total, date '2026-01-01' + i AS day, 'a' AS flag
FROM generate_series(1, 250) i;
UPDATE lines SET city = 'Known' WHERE number = 7;
SELECT count(ree_add_rule(rule, 'lines', tolerance => 0)) FROM unnest(ARRAY[
    'lines a, lines b: a.part = b.part -> a.city = b.city',
    'lines l, parts p: l.part = p.id -> l.price = p.price',
    'lines l, parts p: l.part = p.id -> abs(l.total - l.quantity * p.price) <= 0.5',
    'lines: -> quantity * price = total',
    'lines: part = 3 -> flag = ''a''',
    'lines: -> quantity IN (1, 2)',
    'lines: -> day <= date ''2026-01-01'' + 250',
    'lines: -> UNIQUE (quantity, part, total, number % 500)',
    'parts p, lines l: p.id = l.part -> p.sold = sum(l.quantity)']) rule;
INSERT INTO lines VALUES (1000, 3, 31, 'New', 4, 5, '2030-01-01', 'b');
SELECT * FROM examples ORDER BY summary COLLATE "C";

-- A failed rule has the same examples when the tables exceed the memory limit.
ALTER TABLE lines ADD pad text;
UPDATE lines SET pad = repeat('x', 30000) || number;
SELECT ree_add_rule('lines: pad <> ''z'' -> price >= 0', 'lines') > 0 AS added;
UPDATE lines SET price = -1 WHERE number = 1000;
CREATE TABLE in_memory AS TABLE examples;
SET ree.max_memory = '4MB';
SELECT count(*) AS rule_count, count(e.summary) AS same_count
FROM in_memory LEFT JOIN examples e USING (summary, row_values, expected);
RESET ree.max_memory;
SELECT ree_delete_ruleset('lines');

-- A load fails exactly if it is outside its band. Each function call is rolled back.
CREATE TABLE loads (id int, day date, amount numeric, note text);
CREATE FUNCTION add_load(d int, row_count int, factor float8, null_count int) RETURNS void LANGUAGE sql AS $$
    INSERT INTO loads
    SELECT 1000 * d + i, date '2020-01-01' + d, round((500 + (i * 370 + d) % 1000) * factor),
           CASE WHEN i > null_count THEN md5((1000 * d + i)::text) END
    FROM generate_series(1, row_count) i $$;
SELECT count(add_load(d, 100 + d * 7 % 11, 1, 0)) FROM generate_series(1, 30) d;
SELECT count(*) > 0 AS is_watched FROM ree_watch('loads');
CREATE FUNCTION judge_load(row_count int, factor float8, null_count int, OUT result jsonb)
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM add_load(31, row_count, factor, null_count);
    result := ree_report('loads', max_cells => 0) -> 'rules';
    RAISE division_by_zero;
EXCEPTION WHEN division_by_zero THEN
END $$;
SELECT r ->> 'summary' AS summary, r ->> 'statistic' AS statistic, count(*) AS loads,
       count(*) FILTER (WHERE (r -> 'failed')::bool) AS failed,
       bool_and((r -> 'failed')::bool = (point.value > high OR point.value < coalesce(low, '-infinity'))) AS matches_band,
       bool_and(r -> 'failed' = r #> '{history,-1,failed}') AS marks_failure
FROM (SELECT 'usual_volume()', n, 1, 0 FROM unnest('{50,58,66,100,160,180,200}'::int[]) n
      UNION ALL SELECT 'usual_distribution(amount)', 100, f, 0 FROM unnest('{0.45,0.55,1.9,2.1}'::float8[]) f
      UNION ALL SELECT 'usual_null_rate(note)', 100, 1, n FROM unnest('{0,3,6,7,8,9,12}'::int[]) n
      UNION ALL SELECT 'note IS NOT NULL', 100, 1, n FROM generate_series(1, 6) n
     ) AS cases (summary, row_count, factor, null_count),
     jsonb_array_elements(judge_load(row_count, factor, null_count)) r,
     jsonb_to_record(r #> '{history,-1}') AS point (value float8, low float8, high float8)
WHERE r ->> 'summary' = summary GROUP BY 1, 2 ORDER BY 2;

-- A failure names its cause, and a metric's rows are identified without a primary key.
SELECT r ->> 'summary' AS summary, r -> 'cause_id' = first_value(r -> 'rule_id') OVER () AS is_effect,
       r #> '{examples,0,identifying_values,day}' AS day, r #> '{examples,0,row_values}' AS row_values
FROM jsonb_array_elements(judge_load(100, 1, 100)) r WHERE (r -> 'failed')::bool;
SELECT ree_report('loads', max_rules => -1);

SELECT ree_delete_ruleset('loads') > 0 AS deleted;
DROP SCHEMA report CASCADE;

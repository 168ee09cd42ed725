-- ree_watch: ordinary loads pass, and a bad one fails with its cause until it is dealt with.
CREATE SCHEMA watch;
SET search_path = watch, public;
SET datestyle = iso;
\pset format unaligned
\pset footer off

-- Sets that earlier tests have left would take the default names.
DO $$ BEGIN
    PERFORM ree_delete_ruleset(ruleset) FROM (SELECT ruleset FROM ree_rules UNION SELECT ruleset FROM ree_runs) AS sets
    WHERE ruleset IN ('orders', 'imported', 'zips', 'parcels', 'returns', 'narrow');
END $$;

CREATE FUNCTION draw(id int, salt int, size int) RETURNS int
RETURN ('x' || left(md5(id || ':' || salt), 7))::bit(28)::int % size;
CREATE TABLE orders (id int PRIMARY KEY, day date, region text, zip text, city text, payment text,
                     due_days int, amount numeric, first_name text, last_name text);
CREATE FUNCTION generate_load(n int, row_count int DEFAULT 100) RETURNS SETOF orders BEGIN ATOMIC
    SELECT id, date '2024-01-01' + n, (ARRAY['North', 'South', 'West'])[1 + draw(id, 1, 3)],
           (10000 + draw(id, 2, 30))::text, 'City ' || chr(65 + draw(id, 2, 30) / 3 + (draw(id, 3, 50) = 0)::int),
           CASE draw(id, 4, 2) WHEN 0 THEN 'card' ELSE 'invoice' END, nullif(30 * draw(id, 4, 2), 0),
           (500 + draw(id, 5, 9000)) / 100.0::numeric(4, 1),
           (ARRAY['Anna', 'Omar', 'Mina', 'Ivan'])[1 + draw(id, 6, 4)],
           (ARRAY['Shah', 'Wong', 'Diaz', 'Berg'])[1 + draw(id, 7, 4)]
    FROM generate_series(1000 * n, 1000 * n + CASE WHEN n % 7 < 5 THEN row_count ELSE row_count / 3 END - 1) AS id;
END;
INSERT INTO orders SELECT l.* FROM generate_series(0, 34) n, generate_load(n) l;

SELECT rule, detects, backtest_loads > 20 AS is_backtested, backtest_alarms FROM ree_watch('orders')
WHERE kind = 'metric' AND rule !~ 't0\.(?!day|amount)';
SELECT summary, kind, status FROM ree_rules
WHERE origin = 'watch' AND summary IN ('zip -> city', $$payment IN ('card', 'invoice')$$, 'amount IS NOT NULL') ORDER BY kind;
SELECT ruleset, source, arrival, false_alarm_rate FROM ree_watches;
SELECT count(*) AS runs FROM ree_runs WHERE ruleset LIKE 'ree_watch%' OR ruleset = 'orders';

CREATE VIEW failures AS
SELECT regexp_replace(rule, '.*-> ', '') AS consequence, status, regexp_replace(detail, 'rule \d+', 'rule N') AS detail
FROM ree_check('orders') WHERE failed;
CREATE VIEW causes AS SELECT * FROM failures WHERE detail NOT LIKE 'Follows from%';
-- Applies `change` to the table batch, which has the load of day n, and inserts that.
CREATE PROCEDURE insert_load(n int, change text DEFAULT 'SELECT') LANGUAGE plpgsql AS $$
BEGIN
    CREATE TEMP TABLE batch AS SELECT * FROM generate_load(n);
    EXECUTE change;
    INSERT INTO orders TABLE batch;
    DROP TABLE batch;
END $$;
CREATE FUNCTION try_load(n int, change text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    CALL insert_load(n, change);
    SELECT coalesce(string_agg(status || ': ' || detail, E'\n'), 'passes') INTO result FROM causes;
    RAISE SQLSTATE 'P0099';
EXCEPTION WHEN SQLSTATE 'P0099' THEN
    RETURN result;
END $$;

-- The first check, and a week of loads with a quiet weekend.
TABLE failures;
DO $$ BEGIN
    FOR n IN 35 .. 41 LOOP
        CALL insert_load(n);
        ASSERT NOT EXISTS (TABLE failures), n;
    END LOOP;
END $$;
SELECT load_kind, count(*), max(value) FROM ree_load_history('orders')
WHERE column_name = 'amount' AND statistic = 'null_share' GROUP BY 1 ORDER BY 1;

SELECT try_load(42, change) AS ordinary FROM unnest(ARRAY[
    $$UPDATE batch SET region = 'Central' WHERE id % 4 = 0$$,
    $$UPDATE batch SET payment = 'card', due_days = NULL$$,
    $$INSERT INTO batch SELECT * FROM generate_load(43)$$,
    $$UPDATE orders SET amount = amount + 1 WHERE id % 100 = 0$$,
    $$DELETE FROM orders WHERE id < 20$$]) AS change;
SELECT try_load(42, change) AS fault FROM unnest(ARRAY[
    $$UPDATE batch SET amount = amount * 100$$,
    $$UPDATE batch SET first_name = last_name, last_name = first_name$$,
    $$UPDATE batch SET region = upper(region)$$,
    $$UPDATE batch SET amount = 9.99 WHERE id % 2 = 0$$,
    $$UPDATE batch SET city = 'City A' WHERE id % 4 = 0$$,
    $$DELETE FROM batch$$,
    $$DELETE FROM batch WHERE id % 3 > 0$$,
    $$UPDATE batch SET day = day - 7$$,
    $$INSERT INTO batch SELECT (jsonb_populate_record(b, jsonb_build_object('id', -id))).* FROM batch b$$,
    $$DELETE FROM orders WHERE id < 10000$$,
    $$UPDATE orders SET amount = amount * 100$$]) AS change;

-- The cause comes first, its rows are listed, and later loads do not dilute it.
CALL insert_load(42, 'UPDATE batch SET amount = NULL');
TABLE failures;
SELECT rule_id AS null_rate FROM ree_rules WHERE rule LIKE '%usual_null_rate(t0.amount)' \gset
SELECT * FROM ree_violations(:null_rate, 2);
CALL insert_load(43);
TABLE causes;
SELECT ree_describe(:null_rate), jsonb_array_length(ree_report('orders', max_cells => 0) -> 'rules') > 20 AS has_report;
-- A correction ends it.
UPDATE orders SET amount = 5 + draw(id, 5, 9000) / 100.0 WHERE amount IS NULL;
TABLE failures;

-- An acknowledged change is the new normal.
CALL insert_load(44, $$UPDATE batch SET amount = amount * 10, payment = CASE WHEN id % 10 = 0 THEN 'cash' ELSE payment END$$);
SELECT count(*) > 1 AS has_failures FROM failures;
SELECT ree_acknowledge('orders') > 0 AS is_acknowledged;
TABLE failures;
SELECT ree_reject(rule_id) FROM ree_rules WHERE kind = 'range' AND summary LIKE 'amount%';
CALL insert_load(45, $$UPDATE batch SET amount = amount * 10, payment = CASE WHEN id % 10 = 0 THEN 'cash' ELSE payment END$$);
TABLE failures;
DELETE FROM orders WHERE id >= 44000;
SELECT count(*) > 0 AS is_watched FROM ree_watch('orders');
SELECT count(*) AS rejected FROM ree_rules WHERE ruleset = 'orders' AND status = 'rejected';

-- Rows are known by their content, wherever they are stored.
CLUSTER orders USING orders_pkey;
CREATE TABLE copied AS SELECT * FROM orders ORDER BY md5(id::text);
TRUNCATE orders;
INSERT INTO orders TABLE copied;
CALL insert_load(44);
SELECT status, support FROM ree_check('orders') WHERE rule LIKE '%usual_volume%';

-- Slow decay fails, although no load differs much from the one before.
BEGIN;
DO $$ BEGIN
    FOR n IN 45 .. 70 LOOP
        CALL insert_load(n, format('UPDATE batch SET last_name = NULL WHERE draw(id, 9, 100) < %s', n - 44));
        IF EXISTS (SELECT FROM failures WHERE consequence = 'usual_null_rate(t0.last_name)') THEN RETURN; END IF;
    END LOOP;
    RAISE 'the decay was not detected';
END $$;
ROLLBACK;

-- With `recent`
BEGIN;
CALL insert_load(45, 'UPDATE batch SET amount = amount / 100');
SELECT status, detail FROM ree_check('orders', recent => 'id >= 45000') WHERE failed LIMIT 1;
ROLLBACK;
SELECT status, detail FROM ree_check('orders', recent => 'id >= 45000', save => false) WHERE failed;

-- Renames change nothing. Other changes to the columns are reported as such.
ALTER TABLE orders RENAME amount TO total;
ALTER TABLE orders RENAME TO sales;
SELECT rule, status FROM ree_check('orders') WHERE rule_id = :null_rate OR rule LIKE '%usual_columns%';
ALTER TABLE sales RENAME TO orders;
DROP FUNCTION generate_load;
ALTER TABLE orders DROP first_name, ADD note json, ALTER due_days TYPE bigint;
TABLE causes;
SELECT ree_acknowledge('orders') > 0 AS is_acknowledged;
TABLE failures;
SELECT count(*) FILTER (WHERE rule LIKE '%first_name%') AS on_dropped, count(*) FILTER (WHERE rule LIKE '%t0.note%') AS on_added
FROM ree_rules WHERE ruleset = 'orders';

-- Exports. An import takes the history from the table.
SELECT format, length(ree_export('orders', format)) > 0 AS is_written
FROM unnest('{sql,dbt,graphviz}'::text[]) AS format;
SELECT ree_import(ree_export('orders'), ruleset => 'imported') > 0 AS is_imported;
SELECT count(DISTINCT rules) AS distinct_sets
FROM (SELECT array_agg(ROW(rule, origin, status, round(usual_rate::numeric, 9)) ORDER BY rule) AS rules
      FROM ree_rules LEFT JOIN ree_expectations USING (rule_id) WHERE ruleset IN ('orders', 'imported') GROUP BY ruleset) AS sets;
SELECT count(*) FILTER (WHERE failed) AS failed FROM ree_check('imported');
SELECT count(*) AS accepted FROM ree_rules WHERE ruleset = 'orders' AND status = 'accepted';

-- A schema, with a table that is never loaded and one that is empty. ree_check() checks every set.
CREATE SCHEMA watch_shop;
CREATE TABLE watch_shop.zips AS SELECT DISTINCT zip FROM orders;
CREATE TABLE watch_shop.parcels AS SELECT id, zip FROM orders;
CREATE TABLE watch_shop.returns (id int, reason text);
SELECT source_table, bool_or(kind = 'references') AS has_reference FROM ree_watch_schema('watch_shop') GROUP BY 1 ORDER BY source_table::text;
INSERT INTO watch_shop.parcels SELECT 90000 + i, '99999' FROM generate_series(1, 10) i;
SELECT DISTINCT ruleset FROM ree_check(save => false) JOIN ree_rules USING (rule_id) WHERE failed AND tables[1] LIKE 'watch%';

-- Another role sees a watch only if it may read all of its columns.
CREATE ROLE regress_ree_watcher;
GRANT USAGE ON SCHEMA watch TO regress_ree_watcher;
GRANT SELECT (id, total) ON orders TO regress_ree_watcher;
SET ROLE regress_ree_watcher;
SELECT count(*) AS visible_watches FROM ree_watches;
SELECT * FROM ree_load_history('orders');
SELECT count(*) > 0 AS is_watched FROM ree_watch('orders', ruleset => 'narrow');
SELECT columns, (SELECT count(*) FROM ree_check('narrow') WHERE failed) AS failed FROM ree_watches;
SELECT ree_delete_ruleset('narrow') > 0 AS is_deleted;
RESET ROLE;
DROP OWNED BY regress_ree_watcher;
DROP ROLE regress_ree_watcher;

SELECT ree_measure(rule_id) FROM ree_rules WHERE ruleset = 'orders' AND rule LIKE '%usual_volume%';
SELECT ree_watch('orders', arrival => 'dya');
SELECT ree_watch('orders', false_alarm_rate => 2);
SELECT ree_watch('orders', schedule => '0 3 * * *');
SELECT ree_watch(NULL);

SELECT count(ree_delete_ruleset(ruleset)) FROM ree_watches;
SELECT count(*) AS left_over FROM (SELECT FROM ree_store.watches UNION ALL SELECT FROM ree_store.expectations) AS stored;
SET client_min_messages = warning;
DROP SCHEMA watch, watch_shop CASCADE;

-- What scripts/demo shows of the database in shop.sql. It fits 50 lines of 100 columns.
CREATE EXTENSION ree;
SET client_min_messages = warning;
\pset border 0
\pset footer off

\echo '1. ree_discover_schema finds the rules of every table, and counts the rows that break them.'
SELECT source_table AS "table", kind, summary AS rule, exceptions FROM ree_discover_schema('public');

\pset tuples_only on
SELECT count(*) AS check_count FROM ree_watch('invoices') \gset
\echo '2. ree_watch chooses' :check_count 'checks for invoices. ree_check runs them after an ordinary load:'
INSERT INTO invoices TABLE staging.ordinary_load;
SELECT format('%s checks fail', count(*)) FROM ree_check('invoices') WHERE failed;

\echo '3. The next load has its totals in cents. ree_check fails, and names the cause first:'
INSERT INTO invoices TABLE staging.bad_load;
SELECT 'rule ' || rule_id || ':', detail FROM ree_check('invoices') WHERE failed;

\echo '4. Once you accept total = net + shipping, ree_repair corrects that load and older errors:'
SELECT ree_accept(rule_id) FROM ree_rules WHERE summary = 'total = net + shipping' \gset
SELECT count(*) AS cell_count FROM ree_repair('invoices', apply => true)
WHERE status = 'repaired' \gset
SELECT format('invoice %s: %s %s', row_key ->> 'id', column_name, old_value), '-> ' || new_value
FROM ree_repairs ORDER BY row_key DESC LIMIT 2;
SELECT format('%s cells are repaired, and %s checks fail. ree_undo would restore the old values.',
              :cell_count, count(*))
FROM ree_check('invoices') WHERE failed;

CREATE TEMPORARY TABLE golden AS SELECT * FROM ree_golden_records('customers');
SELECT sum(row_count) AS row_count, count(*) AS entity_count FROM golden \gset
\echo '5. ree_golden_records merges the' :row_count 'rows of customers into' :entity_count 'people, for example:'
SELECT string_agg(format('%s (%s)', name, id), ' + ' ORDER BY id),
       '-> ' || concat_ws(', ', record ->> 'name', record ->> 'city', record ->> 'phone')
FROM golden, jsonb_array_elements(row_keys) AS row_key
JOIN customers ON id = (row_key ->> 'id')::int
WHERE row_count > 1 GROUP BY entity_id, record ORDER BY entity_id LIMIT 3;

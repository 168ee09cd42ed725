CREATE EXTENSION ree;

SELECT rule, round(confidence::numeric, 3) AS confidence, exceptions
FROM ree_discover('customers') ORDER BY rule;

SELECT rule, exceptions FROM ree_discover('orders', related => '{products}')
WHERE rule LIKE '%t1.price' OR rule LIKE '%furniture%' ORDER BY rule;

SELECT row_key, value, suggestion, probability > 0.9 AS sure, evidence
FROM ree_errors('customers') ORDER BY row_key LIMIT 3;

SELECT ree_accept(rule_id) FROM ree_rules WHERE ruleset = 'customers';

SELECT column_name, status, count(*) FROM ree_repair('customers') GROUP BY 1, 2 ORDER BY 1;

SELECT repair_id, status, count(*) FROM ree_repair('customers', apply => true) GROUP BY 1, 2;

SELECT ree_add_rule('customers: -> zip IS NOT NULL');
INSERT INTO customers VALUES (2001, 'Kai Adler', '60601', 'Peoria', 'IL');

SELECT rule, status, new_rows FROM ree_check('customers') ORDER BY rule;

SELECT row_key, row_values FROM ree_rules, ree_violations(rule_id)
WHERE ruleset = 'customers' AND is_new;

SELECT cron.schedule('customers', '0 3 * * *', $$SELECT ree_check('customers')$$);

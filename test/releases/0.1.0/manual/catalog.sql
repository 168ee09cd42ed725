SELECT rule FROM ree_rules
WHERE rule_id IN (SELECT rule_id FROM ree_predicates WHERE 'zip' IN (left_column, right_column));

SELECT o.*, t.constants[2] AS expected
FROM ree_rules r
JOIN ree_tableaux t USING (rule_id)
JOIN orders o ON o.product_id = t.constants[1]::integer
WHERE r.rule = 'orders t0: t0.product_id = _ -> t0.carrier = _' AND o.carrier <> t.constants[2];


-- Predicates that are expressions.

ALTER TABLE ree_store.predicates ADD COLUMN expression text;

CREATE OR REPLACE VIEW ree_dependencies AS
SELECT DISTINCT goal.rule_id, term.relation AS from_table, term.attribute AS from_column,
       goal.left_table AS to_table, goal.left_column AS to_column
FROM ree_predicates goal
LEFT JOIN (
    ree_predicates p CROSS JOIN LATERAL (
        VALUES (p.left_table, p.left_column), (p.right_table, p.right_column)
    ) AS term (relation, attribute)
) ON p.rule_id = goal.rule_id AND term.attribute IS NOT NULL
     AND (term.relation, term.attribute) <> (goal.left_table, goal.left_column)
     AND CASE WHEN p.is_consequence THEN p.part = goal.part OR p.operator = 'expression'
              ELSE p.operator <> '=' OR p.left_table = coalesce(p.right_table, p.left_table) END
WHERE goal.is_consequence AND (goal.operator <> 'expression' OR goal.part = 1)
  AND goal.left_column IS NOT NULL;

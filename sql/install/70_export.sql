
-- Exports of a rule set, and the parts from which users can build their own.

CREATE FUNCTION ree_export(
    ruleset text,
    format text DEFAULT 'json',
    only_accepted boolean DEFAULT false,
    rule_ids bigint[] DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_export IS 'write a rule set as json, sql, constraints, dbt or graphviz';

CREATE FUNCTION ree_export_dbt(
    rulesets text[],
    only_accepted boolean DEFAULT false,
    models text[] DEFAULT NULL)
RETURNS TABLE (path text, content text) LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_export_dbt IS 'write rule sets as the schema.yml and the tests of a dbt project';

CREATE FUNCTION ree_ruleset(ruleset text, only_accepted boolean DEFAULT false)
RETURNS TABLE (rule_id bigint, place bigint) LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_ruleset IS 'the ids of the rules of a set that are in force, best first';

CREATE FUNCTION ree_describe(rule_id bigint) RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_describe(bigint) IS 'a saved rule in plain words';

CREATE FUNCTION ree_describe(rule text) RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_describe(text) IS 'a rule in plain words';

-- A rule has an edge to each left column of its consequence from each of its other columns, except
-- those that only join two tables. Of the columns of an expression, only the first gets edges.
CREATE VIEW ree_dependencies AS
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
COMMENT ON VIEW ree_dependencies IS 'the columns that each saved rule leads from and to';
GRANT SELECT ON ree_dependencies TO PUBLIC;

CREATE FUNCTION ree_store.dot_string(label text) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN '"' || regexp_replace(regexp_replace(replace(label, '&', '&amp;'), E'([\\\\"])', E'\\\\\\1', 'g'),
                             E'[\\x01-\\x09\\x0b-\\x1f]', ' ', 'g') || '"';
COMMENT ON FUNCTION ree_store.dot_string IS 'text as a string of Graphviz';

-- Rules with the same source columns and target column share their edges. Several edges meet in a
-- junction node.
CREATE FUNCTION ree_store.graphviz(ruleset text, ids bigint[]) RETURNS text
LANGUAGE sql STABLE
BEGIN ATOMIC
    WITH edges AS (SELECT * FROM ree_dependencies WHERE rule_id = ANY (ids)),
    nodes AS (
        SELECT relation, attribute,
               'c' || row_number() OVER (ORDER BY relation COLLATE "C", attribute COLLATE "C") AS id
        FROM (SELECT to_table, to_column FROM edges
              UNION SELECT from_table, from_column FROM edges WHERE from_column IS NOT NULL
             ) AS used (relation, attribute)),
    clusters AS (
        SELECT format(E'  subgraph cluster_%s {\n    label=%s;\n%s  }\n', min(id COLLATE "C"),
                      ree_store.dot_string(relation),
                      string_agg(format(E'    %s [label=%s];\n', id, ree_store.dot_string(attribute)),
                                 '' ORDER BY attribute COLLATE "C")) AS lines
        FROM nodes GROUP BY relation),
    leads AS (
        SELECT rule_id, head.id AS head, array_agg(tail.id ORDER BY tail.id COLLATE "C") AS tails
        FROM edges
        JOIN nodes tail ON (tail.relation, tail.attribute) = (from_table, from_column)
        JOIN nodes head ON (head.relation, head.attribute) = (to_table, to_column)
        GROUP BY rule_id, head.id),
    arrows AS (
        SELECT head, tails, 'j' || row_number() OVER (ORDER BY head, tails) AS joint,
               CASE WHEN bool_or(violations = 0) THEN 'solid' ELSE 'dashed' END AS style,
               ree_store.dot_string(left(string_agg(rule_text, E'\n' ORDER BY rule_text COLLATE "C"), 2000)) AS tip
        FROM leads JOIN ree_store.rules USING (rule_id), ree_store.get_rule_text(reads, tables, rule) AS rule_text
        GROUP BY head, tails)
    SELECT concat(
        'digraph ', ree_store.dot_string(ruleset), E' {\n',
        E'  graph [rankdir=LR, fontname=Helvetica, style=rounded, color=gray70];\n',
        E'  node [shape=box, style="rounded,filled", fillcolor=aliceblue, fontname=Helvetica];\n',
        (SELECT string_agg(lines, '' ORDER BY lines COLLATE "C") FROM clusters),
        (SELECT string_agg(CASE cardinality(tails)
             WHEN 1 THEN format(E'  %s -> %s [style=%s, tooltip=%s];\n', tails[1], head, style, tip)
             ELSE format(E'  %1$s [shape=point];\n  {%2$s} -> %1$s [style=%4$s, arrowhead=none];\n'
                         '  %1$s -> %3$s [style=%4$s, tooltip=%5$s];\n',
                         joint, array_to_string(tails, ' '), head, style, tip) END,
             '' ORDER BY head, tails) FROM arrows),
        E'}\n');
END;
COMMENT ON FUNCTION ree_store.graphviz IS 'the graph of the columns of these rules';

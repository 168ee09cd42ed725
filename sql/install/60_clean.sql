CREATE FUNCTION ree_infer(
    source regclass,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    min_rows float8 DEFAULT NULL,
    min_confidence float8 DEFAULT 0.6,
    max_predicates int DEFAULT NULL,
    dependencies boolean DEFAULT false,
    reduce boolean DEFAULT true,
    expand boolean DEFAULT false,
    ruleset text DEFAULT NULL,
    save boolean DEFAULT true)
RETURNS TABLE (rule_id bigint, rule text, support bigint, violations bigint, confidence float8,
               exceptions bigint, score float8, patterns int, kind text, summary text)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_infer IS 'find the rules that best explain a dirty table, and save them';

CREATE FUNCTION ree_infer_cells(
    source regclass,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    min_rows float8 DEFAULT NULL,
    min_confidence float8 DEFAULT 0.6,
    max_predicates int DEFAULT NULL)
RETURNS TABLE (row_key jsonb, column_name text, value text, suggestion text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_infer_cells IS 'the cells that the model of ree_infer takes for dirty';

CREATE FUNCTION ree_undo(repair_id bigint)
RETURNS TABLE (row_key jsonb, column_name text, old_value text, new_value text, status text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_undo IS 'restore the cells of a repair that have not changed since';

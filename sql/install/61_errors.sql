CREATE FUNCTION ree_errors(
    source regclass,
    ruleset text DEFAULT NULL,
    related regclass[] DEFAULT NULL,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    min_probability float8 DEFAULT NULL)
RETURNS TABLE (row_key jsonb, column_name text, value text, suggestion text, probability float8,
               rule_id bigint, rule text, evidence text, alternatives text[], error_type text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_errors IS 'find the cells that are probably wrong, and their right values';

CREATE FUNCTION ree_error_summary(
    source regclass,
    ruleset text DEFAULT NULL,
    related regclass[] DEFAULT NULL,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    min_probability float8 DEFAULT NULL)
RETURNS TABLE (column_name text, value text, suggestion text, error_type text, row_count bigint,
               probability float8, rule text, evidence text, example_key jsonb)
LANGUAGE sql
BEGIN ATOMIC
    SELECT e.column_name, e.value, e.suggestion, e.error_type, count(*),
           round(avg(e.probability)::numeric, 3)::float8,
           (array_agg(e.rule ORDER BY e.ordinality))[1],
           (array_agg(e.evidence ORDER BY e.ordinality))[1],
           (array_agg(e.row_key ORDER BY e.ordinality))[1]
    FROM ree_errors(source, ruleset, related, columns, exclude_columns, min_probability) WITH ORDINALITY e
    GROUP BY e.column_name, e.value, e.suggestion, e.error_type
    ORDER BY count(*) DESC, min(e.ordinality);
END;
COMMENT ON FUNCTION ree_error_summary IS 'the findings of ree_errors, with one row for each distinct correction';

-- `cells` defaults to JSON's null, so that an aggregate over no rows asks for no repair.
CREATE FUNCTION ree_repair(
    source regclass,
    apply boolean DEFAULT false,
    ruleset text DEFAULT NULL,
    cells jsonb DEFAULT 'null',
    fill_nulls text[] DEFAULT NULL,
    min_probability float8 DEFAULT 0.9,
    max_changes bigint DEFAULT 1000,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL)
RETURNS TABLE (repair_id bigint, row_key jsonb, column_name text, old_value text, new_value text,
               probability float8, rule_id bigint, status text)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_repair IS 'show or apply the repairs that accepted rules or given cells ask for';


-- A result type cannot be altered. Both functions gain the columns kind and summary.
DROP FUNCTION ree_discover, ree_infer;

CREATE FUNCTION ree_discover(
    source regclass,
    related regclass[] DEFAULT NULL,
    consequences text[] DEFAULT NULL,
    preconditions text[] DEFAULT NULL,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    predicates text[] DEFAULT NULL,
    min_support float8 DEFAULT NULL,
    min_rows float8 DEFAULT NULL,
    min_confidence float8 DEFAULT 0.9,
    max_predicates int DEFAULT 3,
    max_variables int DEFAULT NULL,
    sampling text DEFAULT 'auto',
    sample_ratio float8 DEFAULT NULL,
    rounds int DEFAULT NULL,
    recall float8 DEFAULT NULL,
    pruning text DEFAULT 'auto',
    reduce boolean DEFAULT true,
    expand boolean DEFAULT false,
    ruleset text DEFAULT NULL,
    save boolean DEFAULT true,
    time_limit interval DEFAULT NULL,
    seed int DEFAULT 0,
    joins text[] DEFAULT NULL,
    recover boolean DEFAULT true,
    workers text DEFAULT NULL,
    max_rules int DEFAULT NULL,
    child_rules boolean DEFAULT true)
RETURNS TABLE (rule_id bigint, rule text, support bigint, violations bigint, confidence float8,
               exceptions bigint, score float8, patterns int, kind text, summary text)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_discover IS 'find the rules that a table obeys, best first, and save them';

CREATE FUNCTION ree_discover_schema(
    source regnamespace,
    predicates text[] DEFAULT NULL,
    min_confidence float8 DEFAULT 0.9,
    max_predicates int DEFAULT 3,
    max_rules int DEFAULT NULL,
    save boolean DEFAULT true,
    time_limit interval DEFAULT NULL,
    seed int DEFAULT 0,
    workers text DEFAULT NULL)
RETURNS TABLE (source_table regclass, rule_id bigint, rule text, support bigint, violations bigint,
               confidence float8, exceptions bigint, score float8, patterns int, kind text, summary text)
LANGUAGE c ROWS 200 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_discover_schema IS 'find and save the rules of each table of a schema';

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

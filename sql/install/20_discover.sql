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

CREATE FUNCTION ree_work(request bytea) RETURNS bytea LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_work IS 'do a worker''s share of a discovery; only ree_discover calls it';

CREATE FUNCTION ree_measure(rule text,
    OUT support bigint, OUT violations bigint, OUT confidence float8)
LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_measure(text) IS 'count the support and violations of a rule';

CREATE FUNCTION ree_measure(rule_id bigint,
    OUT support bigint, OUT violations bigint, OUT confidence float8)
LANGUAGE c STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_measure(bigint) IS 'count the support and violations of a saved rule now';

CREATE FUNCTION ree_explain(rule text, ruleset text DEFAULT NULL,
    OUT verdict text, OUT reason text, OUT because text[],
    OUT support bigint, OUT violations bigint, OUT confidence float8)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_explain IS 'say why discovery does or does not return a rule';

CREATE FUNCTION ree_to_pattern(rule text,
    OUT relations text[], OUT p text[], OUT q text[], OUT p_pattern text[], OUT q_pattern text[])
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_to_pattern IS 'write a rule in pattern format';

CREATE FUNCTION ree_from_pattern(
    relations text[], p text[], q text[], p_pattern text[], q_pattern text[])
RETURNS text LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_from_pattern IS 'turn pattern format back into rule text';



-- JavaScript would round large numbers, so row values are passed as strings.
CREATE FUNCTION ree_report_values(object jsonb) RETURNS jsonb
LANGUAGE sql IMMUTABLE RETURN (SELECT jsonb_object_agg(key, value) FROM jsonb_each_text(object));
COMMENT ON FUNCTION ree_report_values IS 'for ree_report: an object with all its values as strings';

-- Runs under the caller's search_path, so every name is qualified. The extension's schema is looked
-- up at each call, because it can be renamed.
CREATE FUNCTION ree_store.first_errors(source text, most int,
                                       OUT found_cells bigint, OUT cells jsonb, OUT trouble text)
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE pg_catalog.format(
        'SELECT pg_catalog.count(*), pg_catalog.jsonb_agg(e ORDER BY e.ordinality)
                                     FILTER (WHERE e.ordinality OPERATOR(pg_catalog.<=) $2)
         FROM %s.ree_errors($1) WITH ORDINALITY e',
        (SELECT extnamespace::pg_catalog.regnamespace FROM pg_catalog.pg_extension
         WHERE extname OPERATOR(pg_catalog.=) 'ree'))
    INTO found_cells, cells USING source::pg_catalog.regclass, most;
EXCEPTION WHEN syntax_error_or_access_rule_violation OR invalid_schema_name
               OR object_not_in_prerequisite_state OR data_exception
               OR configuration_limit_exceeded OR program_limit_exceeded THEN
    trouble := SQLERRM;
END $$;
COMMENT ON FUNCTION ree_store.first_errors IS 'the first rows of ree_errors, or why it has none';

CREATE FUNCTION ree_store.report_suspects(source text, most int) RETURNS jsonb
RETURN (
    SELECT CASE WHEN trouble IS NOT NULL THEN jsonb_build_object('trouble', trouble) ELSE
        jsonb_build_object('count', found_cells, 'cells', ARRAY(
            SELECT cell || jsonb_build_object(
                       'row_key', ree_report_values(nullif(cell -> 'row_key', 'null')))
            FROM jsonb_array_elements(cells) AS cell)) END
    FROM ree_store.first_errors(source, most));
COMMENT ON FUNCTION ree_store.report_suspects IS 'the suspect cells of a table, for ree_report';

CREATE FUNCTION ree_store.report_check(ruleset text, only_accepted boolean, max_rules int, max_examples int)
RETURNS jsonb LANGUAGE c AS 'MODULE_PATHNAME', 'ree_report_check';
COMMENT ON FUNCTION ree_store.report_check IS 'a check of a rule set with examples and histories, for ree_report';

-- The data of the client's report. It writes nothing, so it also runs on a standby.
CREATE FUNCTION ree_report(
    ruleset text,
    only_accepted boolean DEFAULT false,
    max_rules int DEFAULT 100,
    max_examples int DEFAULT 3,
    max_cells int DEFAULT 50)
RETURNS jsonb SET jit = off
BEGIN ATOMIC
    SELECT report - 'sources' || jsonb_build_object(
        'ruleset', ruleset, 'database', current_database(), 'made_at', now(),
        'suspects', ARRAY(
            SELECT CASE WHEN source ->> 'trouble' IS NOT NULL THEN source
                        ELSE source - 'trouble' || ree_store.report_suspects(source ->> 'table', max_cells) END
            FROM jsonb_array_elements(report -> 'sources') AS source WHERE max_cells > 0))
    FROM ree_store.report_check(ruleset, only_accepted, max_rules, max_examples) AS report;
END;
COMMENT ON FUNCTION ree_report IS 'the state of a rule set, with examples, suspect cells and trends';


CREATE FUNCTION ree_store.report_check(ruleset text, only_accepted boolean, max_rules int, max_examples int)
RETURNS jsonb LANGUAGE c AS 'MODULE_PATHNAME', 'ree_report_check';
COMMENT ON FUNCTION ree_store.report_check IS 'a check of a rule set with examples and histories, for ree_report';

-- The data of the client's report. It writes nothing, so it also runs on a standby.
CREATE OR REPLACE FUNCTION ree_report(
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

CREATE FUNCTION ree_export_dbt(
    rulesets text[],
    only_accepted boolean DEFAULT false,
    models text[] DEFAULT NULL)
RETURNS TABLE (path text, content text) LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_export_dbt IS 'write rule sets as the schema.yml and the tests of a dbt project';

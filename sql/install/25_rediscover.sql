
CREATE OR REPLACE FUNCTION ree_store.repeat_run(ruleset text, call text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF call IS NULL THEN
        RAISE 'rule set "%" has no run of yours to repeat', ruleset
        USING ERRCODE = 'undefined_object', HINT = 'ree_runs shows the runs and their owners.';
    END IF;
    EXECUTE call;
END $$;
COMMENT ON FUNCTION ree_store.repeat_run IS 'execute the call that ree_rediscover has built';

-- Only the caller's own run is repeated: another role's arguments would run with the caller's
-- privileges. An atomic body binds its names now, so it is safe under the caller's search_path.
CREATE OR REPLACE FUNCTION ree_rediscover(ruleset text)
RETURNS TABLE (rule_id bigint, change text, rule text, support bigint, violations bigint,
               previous_support bigint, previous_violations bigint)
BEGIN ATOMIC
    SELECT ree_store.repeat_run(ree_rediscover.ruleset, (
        SELECT format('SELECT pg_catalog.count(*) FROM %s.%I(%s)', extnamespace::regnamespace,
                      'ree_' || r.method,
                      string_agg(format('%I => %L', key, CASE jsonb_typeof(value)
                          WHEN 'array' THEN ARRAY(SELECT jsonb_array_elements_text(value))::text
                          ELSE value #>> '{}' END), ', '))
        FROM ree_runs r, jsonb_each(jsonb_set(r.arguments, '{ruleset}', to_jsonb(r.ruleset))),
             pg_extension
        WHERE r.ruleset = (SELECT ree_store.resolve_ruleset(ree_rediscover.ruleset))
          AND r.owner = current_user AND extname = 'ree'
        GROUP BY r.method, extnamespace));
    SELECT c.rule_id, c.change, c.rule, c.support, c.violations,
           c.previous_support, c.previous_violations
    FROM ree_changes c
    WHERE c.ruleset = (SELECT ree_store.resolve_ruleset(ree_rediscover.ruleset)) AND c.owner = current_user
    ORDER BY c.change DESC, c.rule_id;
END;
COMMENT ON FUNCTION ree_rediscover IS 'repeat the run of a rule set, and return what changed';

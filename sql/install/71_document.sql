
-- A rule set as a JSON document, which docs/export.md defines. It has no ids and a fixed order, so
-- the same rules give the same text in any database.

CREATE FUNCTION ree_store.json_block(brackets text, depth int, lines text[]) RETURNS json
LANGUAGE sql IMMUTABLE
RETURN (left(brackets, 1) || E'\n' || repeat('  ', depth + 1)
        || array_to_string(lines, E',\n' || repeat('  ', depth + 1))
        || E'\n' || repeat('  ', depth) || right(brackets, 1))::json;
COMMENT ON FUNCTION ree_store.json_block IS 'a JSON array or object with one entry a line';

CREATE FUNCTION ree_store.json_members(depth int, object json) RETURNS json
LANGUAGE sql IMMUTABLE STRICT
RETURN ree_store.json_block('{}', depth, ARRAY(
    SELECT to_json(key) || ': ' || value FROM json_each(object) WHERE json_typeof(value) <> 'null'));
COMMENT ON FUNCTION ree_store.json_members IS 'a JSON object with one member a line, and no nulls';

CREATE FUNCTION ree_store.rule_document(reader name, r ree_store.rules) RETURNS json
LANGUAGE sql STABLE
RETURN ree_store.json_members(2, json_build_object(
    'rule', ree_store.get_rule_text(r.reads, r.tables, r.rule),
    'origin', r.origin, 'status', r.status, 'note', r.note, 'tolerance', CASE WHEN r.has_tolerance THEN r.tolerance END,
    'time_zone', r.time_zone,
    'usual', (SELECT json_build_object('rate', usual_rate, 'dispersion', least(dispersion, 1))
              FROM ree_store.expectations WHERE rule_id = r.rule_id AND usual_rate IS NOT NULL),
    'support', r.support, 'violations', r.violations, 'exceptions', r.exceptions, 'score', r.score,
    'slots', (SELECT json_agg(slot ORDER BY ordinal, part) FROM ree_store.predicates
              WHERE rule_id = r.rule_id AND slot IS NOT NULL AND r.patterns > 1),
    'tableau', (
        SELECT ree_store.json_block('[]', 3, array_agg(json_strip_nulls(json_build_object(
                   'constants', constants, 'support', support, 'violations', violations,
                   'exceptions', exceptions, 'score', score))::text ORDER BY pattern))
        FROM ree_store.tableaux WHERE rule_id = r.rule_id AND r.patterns > 1),
    'exempt', (
        SELECT ree_store.json_block('[]', 3, array_agg(
                   jsonb_build_object('matching', ree_store.rename_keys(reads, matching), 'note', note)::text
                   ORDER BY matching::text COLLATE "C"))
        FROM ree_store.exceptions
        WHERE rule_id = r.rule_id AND ree_store.may_read(reader, r.owner, reads)),
    'baseline', (
        SELECT json_strip_nulls(json_build_object(
                   'table_rows', table_rows, 'covered_rows', covered_rows,
                   'fingerprint_version', fingerprint_version,
                   'fingerprints', array_agg(replace(encode(fingerprints, 'base64'), E'\n', '')
                                             ORDER BY part)))
        FROM ree_store.baselines
        WHERE rule_id = r.rule_id AND meaning = r.meaning
          AND (r.owner = reader OR ree_store.may_read_all(reader))
        GROUP BY table_rows, covered_rows, fingerprint_version)));
COMMENT ON FUNCTION ree_store.rule_document IS 'one rule of a JSON document';

CREATE FUNCTION ree_store.write_document(reader name, set_name text, ids bigint[]) RETURNS text
LANGUAGE sql STABLE SET extra_float_digits = 1 SET timezone = 'UTC'
RETURN ree_store.json_members(0, json_build_object(
    'format', 'ree', 'version', 1, 'ruleset', set_name,
    'run', (SELECT ree_store.json_members(1, (to_jsonb(run) - '{run_id,ruleset,owner,reads}'::text[] || jsonb_build_object(
                'source', ree_store.get_table_name(reads, source),
                'arguments', ree_store.get_arguments(reads, source, arguments)))::json)
            FROM ree_store.runs run
            WHERE ruleset = set_name AND ree_store.may_read(reader, owner, reads)
              AND owner = coalesce((SELECT owner FROM ree_store.rules WHERE rule_id = ids[1]), reader)),
    'watch', (SELECT ree_store.json_members(1, json_build_object(
                  'source', ree_store.get_table_name(reads, source),
                  'arrival', ree_store.get_column_name(reads, source, arrival), 'false_alarm_rate', false_alarm_rate))
              FROM ree_store.watches
              WHERE (ruleset, owner) IN (SELECT ruleset, owner FROM ree_store.rules
                                         WHERE rule_id = ANY (ids) AND origin = 'metric')
                AND ree_store.may_read(reader, owner, reads)),
    'rules', coalesce(
        (SELECT ree_store.json_block('[]', 1, array_agg(ree_store.rule_document(reader, r)::text ORDER BY place))
         FROM unnest(ids) WITH ORDINALITY AS listed (rule_id, place) JOIN ree_store.rules r USING (rule_id)
         WHERE r.origin <> 'metric'),
        '[]'))) || E'\n';
COMMENT ON FUNCTION ree_store.write_document IS 'these rules, and the run of their set, as JSON';

-- `kinds` maps each permitted member to its type. A type that ends in ! marks a required member.
CREATE FUNCTION ree_store.validate_object(object jsonb, kinds jsonb) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN CASE WHEN jsonb_typeof(object) <> 'object' THEN 'it must be an object' ELSE (
    SELECT CASE WHEN kind IS NULL THEN
                    format('"%s" is not one of its members, which are: %s', key,
                           (SELECT string_agg(k, ', ' ORDER BY k) FROM jsonb_object_keys(kinds) k))
                WHEN value IS NULL THEN format('"%s" is missing', key)
                ELSE format('"%s" must be %s, not %s', key, rtrim(kind, '!'), left(value::text, 40)) END
    FROM (SELECT * FROM jsonb_each(object) WHERE value <> 'null') AS given
    FULL JOIN jsonb_each_text(kinds) AS known (key, kind) USING (key)
    WHERE CASE WHEN value IS NULL THEN kind LIKE '%!' ELSE CASE rtrim(kind, '!')
        WHEN 'a count' THEN value::text !~ '^[0-9]{1,18}$'
        WHEN 'a number from 0' THEN jsonb_typeof(value) <> 'number' OR value < '0' OR value > '1e18'
        WHEN 'a number from 0 to 1' THEN jsonb_typeof(value) <> 'number' OR value < '0' OR value > '1'
        WHEN 'a string' THEN jsonb_typeof(value) <> 'string'
        WHEN 'an object' THEN jsonb_typeof(value) <> 'object'
        WHEN 'an array' THEN jsonb_typeof(value) <> 'array'
        WHEN 'an array of values' THEN jsonb_typeof(value) <> 'array'
            OR value @? 'strict $[*].type() ? (@ == "null" || @ == "array" || @ == "object")'
        WHEN 'an array of numbers' THEN value::text !~ '^[[][0-9]{1,3}(, [0-9]{1,3})*[]]$'
        ELSE NOT coalesce(value #>> '{}' = ANY (string_to_array(rtrim(kind, '!'), ' or ')), false)
        END END
    ORDER BY kind IS NOT NULL, key LIMIT 1) END;
COMMENT ON FUNCTION ree_store.validate_object IS 'the first error in an object of a JSON document, or NULL';

CREATE FUNCTION ree_store.validate_document(document jsonb) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    counts CONSTANT jsonb := '{"support": "a count", "violations": "a count", "exceptions": "a count",
                               "score": "a number from 0 to 1"}';
    problem text;
    rule jsonb;
    rule_number bigint;
BEGIN
    IF document -> 'version' > '1' AND jsonb_typeof(document -> 'version') = 'number' THEN
        RETURN format('The document has version %s, and this release of ree reads version 1.',
                      document -> 'version');
    END IF;
    problem := coalesce(
        'In the document, ' || ree_store.validate_object(document, '{"format": "ree!", "version": "1!",
            "ruleset": "a string", "run": "an object", "watch": "an object", "rules": "an array!"}'),
        'In the watch, ' || ree_store.validate_object(nullif(document -> 'watch', 'null'), CASE WHEN document -> 'watch' <> 'null' THEN
            '{"source": "a string!", "arrival": "a string", "false_alarm_rate": "a number from 0 to 1!"}'::jsonb END),
        -- ree_rediscover calls the function that the method names.
        'In the run, ' || ree_store.validate_object(
            jsonb_build_object('method', document #> '{run,method}', 'source', document #> '{run,source}',
                               'arguments', document #> '{run,arguments}'),
            CASE WHEN document -> 'run' <> 'null' THEN
                '{"method": "discover or infer!", "source": "a string!", "arguments": "an object!"}'::jsonb END));
    IF problem IS NOT NULL THEN RETURN problem || '.'; END IF;

    FOR rule, rule_number IN SELECT * FROM jsonb_array_elements(document -> 'rules') WITH ORDINALITY LOOP
        problem := format('In rule %s, ', rule_number) || ree_store.validate_object(rule, counts || '{
            "rule": "a string!", "origin": "typed or discover or infer or import or watch",
            "status": "discovered or accepted or rejected",
            "note": "a string", "tolerance": "a number from 0", "time_zone": "a string",
            "slots": "an array of numbers",
            "tableau": "an array", "exempt": "an array", "baseline": "an object", "usual": "an object"}');
        IF problem IS NULL THEN
            SELECT format('In %s of rule %s, %s', part, rule_number, part_problem) INTO problem
            FROM (SELECT 'pattern ' || n, entry, counts || '{"constants": "an array of values!"}'
                  FROM jsonb_array_elements(nullif(rule -> 'tableau', 'null')) WITH ORDINALITY e (entry, n)
                  UNION ALL
                  SELECT 'exception ' || n, entry, '{"matching": "an object!", "note": "a string"}'
                  FROM jsonb_array_elements(nullif(rule -> 'exempt', 'null')) WITH ORDINALITY e (entry, n)
                  UNION ALL
                  SELECT 'the usual rate', rule -> 'usual',
                         '{"rate": "a number from 0 to 1!", "dispersion": "a number from 0 to 1!"}'
                  WHERE rule -> 'usual' <> 'null'
                  UNION ALL
                  SELECT 'the baseline', rule -> 'baseline', '{"table_rows": "a count!",
                      "covered_rows": "a count!", "fingerprints": "an array of values!",
                      "fingerprint_version": "1 or 2"}'
                  WHERE rule -> 'baseline' <> 'null'
                 ) AS parts (part, entry, kinds), ree_store.validate_object(entry, kinds) AS part_problem
            WHERE part_problem IS NOT NULL LIMIT 1;
        END IF;
        IF problem IS NOT NULL THEN RETURN problem || '.'; END IF;
    END LOOP;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION ree_store.validate_document IS 'the first error in a JSON document, or NULL';

CREATE FUNCTION ree_import(
    document text,
    ruleset text DEFAULT NULL,
    replace boolean DEFAULT false,
    schema text DEFAULT NULL,
    recount boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_import(text, text, boolean, text, boolean) IS
    'save the rule set of a JSON document, and return how many rules it has';

CREATE FUNCTION ree_import(
    document jsonb,
    ruleset text DEFAULT NULL,
    replace boolean DEFAULT false,
    schema text DEFAULT NULL,
    recount boolean DEFAULT false)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_import(jsonb, text, boolean, text, boolean) IS
    'save the rule set of a JSON document, and return how many rules it has';

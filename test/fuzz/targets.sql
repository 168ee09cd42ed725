-- The fuzzer's tables and seeds, and the targets that are written in SQL. The target NAME is the
-- function fuzz_NAME(text), which reports a defect by raising internal_error.
CREATE EXTENSION ree;
CREATE FUNCTION ree_fuzz(target text, corpus_directory text, options text[]) RETURNS void
LANGUAGE c AS '$libdir/ree';

CREATE TABLE zips AS SELECT i AS zip, 'town ' || i % 2 AS town FROM generate_series(0, 3) i;
ALTER TABLE zips ADD PRIMARY KEY (zip);
CREATE TABLE homes AS
SELECT i AS id, nullif(i % 5, 4) AS zip, 'town ' || greatest(i % 5 % 2, 2 - i) AS town, i % 3 * 1.5 AS rent,
       i % 2 = 0 AS sold, DATE '2020-01-01' + i % 3 AS day, ARRAY[i % 2, 1]::real[] AS v,
       json_build_object('size', nullif(i % 4, 3)) AS j
FROM generate_series(1, 30) i;
ALTER TABLE homes ADD PRIMARY KEY (id), ADD FOREIGN KEY (zip) REFERENCES zips;
CREATE VIEW links AS SELECT id, zip FROM homes WHERE id < 12;
ANALYZE homes, zips;

CREATE TABLE seeds (target text, bytes bytea);
INSERT INTO seeds SELECT 'rule', convert_to(rule, 'UTF8') FROM unnest(ARRAY[
    'homes t0, homes t1: t0.zip = t1.zip AND t0.rent <> t1.rent -> t0.town = t1.town',
    $$homes: town = 'town 1' AND rent >= -1.5::float4 AND NOT sold -> day < DATE '2020-01-03'$$,
    'homes a, public.zips b: a.zip = b.zip AND a.id > 2.5 /* c */ -> a."town" = b.town',
    'homes a, homes b, zips c, zips d: a.zip = c.zip AND b.zip = d.zip AND c.town = d.town -> a.id <= b.id',
    'homes: zip IS NOT NULL -> UNIQUE (zip, rent)', 'homes: (zip, town) REFERENCES zips (zip, town)',
    $$homes a, homes b: ree_match('edit', ROW(a.town, a.zip), ROW(b.town, b.zip), 0.8) -> ree_match('cosine', a.v, b.v)$$,
    $$homes: v = '{0,1}' -> zip IS NULL$$, 'homes t0: t0.zip = _ -> t0.town = _',
    $$homes: zip IN (1, 2) OR town ~ '^t.* [01]$' -> rent + coalesce(zip, 0) BETWEEN 0 AND id * 2$$,
    $$homes: (j -> 'size') IS NOT NULL -> (j ->> 'size')::int <= ALL (ARRAY[id, 2, v[1]])$$,
    $$homes: -> CASE WHEN sold THEN extract(day FROM day + 7) ELSE length(town COLLATE "C") END > 0$$,
    $$homes: day < current_date - interval '1 day' -> (zip IS NULL) = (town NOT LIKE '%1')$$,
    'homes a, homes b: lower(a.town) = lower(b.town) -> a.zip IS NOT DISTINCT FROM b.zip',
    'homes a, zips b: a.zip = b.zip -> a.rent * b.zip <= a.id',
    'zips a, homes b: a.zip = b.zip AND a.zip > 0 -> a.zip <= sum(b.rent) FILTER (WHERE b.sold)',
    'homes a, homes b: a.town = b.town -> count(DISTINCT b.zip) < count(*) OR a.rent = max(b.rent)',
    'homes a, homes b: a.zip = b.zip AND a.id < b.id -> a.day <= b.day',
    'homes a, homes b: a.id < b.id AND a.rent >= b.rent -> a.day + 1 > b.day',
    'homes: sold -> UNIQUE NULLS NOT DISTINCT (upper(town), zip % 2)',
    'homes a, zips b: b.zip > 0 -> (a.zip + 1) REFERENCES b.zip']) rule;

SELECT count(*) FROM ree_discover('homes', related => '{zips}', columns => '{zip,town}', reduce => false,
                                  max_predicates => 1, min_rows => 3);
SELECT ree_add_exception(ree_add_rule('homes: zip = 1 -> UNIQUE (rent)', 'homes', 'a note', 2), '{"id": 1}');
INSERT INTO seeds SELECT 'json', convert_to(regexp_replace(ree_export('homes', rule_ids => ARRAY[rule_id]), '\n *', '', 'g'), 'UTF8')
FROM ree_rules;
INSERT INTO seeds SELECT 'json', convert_to(jsonb_build_object('format', 'ree', 'version', 1, 'rules',
    jsonb_build_array(jsonb_build_object('rule', convert_from(bytes, 'UTF8'))))::text, 'UTF8')
FROM seeds WHERE target = 'rule';
INSERT INTO seeds VALUES ('json', '{"format": "ree", "version": 1, "rules": [{"rule": "homes: zip + 1 = _ -> id >= rent * _",
    "tableau": [{"constants": ["1", "2.5"]}, {"constants": ["2", "0"]}]}]}');

SELECT ree_create_model('words', 'tfidf', 'zips'), ree_create_model('listed', 'pairs', pairs => 'links'),
       ree_create_model('same', 'record', 'homes', columns => '{town,rent,day}'),
       ree_create_model('linked', 'link', 'homes', 'zips', pairs => 'links');
INSERT INTO seeds SELECT 'model', substring(data FOR length(data) - 8) FROM ree_model_data;
SELECT count(*) FROM ree_watch('zips', ruleset => 'watch');
INSERT INTO seeds SELECT 'watch', state FROM ree_store.watches;

CREATE FUNCTION assert_true(condition boolean, message text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF condition IS NOT TRUE THEN RAISE '%', message USING ERRCODE = 'internal_error'; END IF;
END $$;

-- Asserts that the rule set `fuzzed` can be exported, that its JSON imports as the same rules, and
-- that the queries of ree_sql return the counts of ree_check.
CREATE FUNCTION verify_ruleset() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    expected record;
    actual record;
    query text;
BEGIN
    FOR expected IN SELECT * FROM ree_check('fuzzed', save => false) WHERE status <> 'error' LOOP
        query := ree_sql(expected.rule_id);
        BEGIN
            EXECUTE query INTO actual;
            PERFORM assert_true(
                (actual.support, actual.violations, actual.exceptions)
                    IS NOT DISTINCT FROM (expected.support, expected.violations, expected.exceptions),
                format('ree_sql returns %s, but ree_check returns %s', actual, expected));
        EXCEPTION WHEN data_exception THEN
            -- The query plan may evaluate an expression on rows that the engine skips.
            NULL;
        END;
        PERFORM ree_describe(expected.rule_id);
    END LOOP;
    PERFORM ree_export('fuzzed', format) FROM unnest('{sql,constraints,dbt,graphviz}'::text[]) format;
    PERFORM ree_export_dbt('{fuzzed}'), ree_report('fuzzed', max_cells => 0);
    PERFORM ree_import(ree_export('fuzzed'), 'imported');
    PERFORM assert_true(
        ARRAY(SELECT rule FROM ree_rules WHERE ruleset = 'fuzzed' ORDER BY rule)
            = ARRAY(SELECT rule FROM ree_rules WHERE ruleset = 'imported' ORDER BY rule),
        'ree_import changed the rule text');
EXCEPTION WHEN OTHERS THEN
    PERFORM assert_true(false, SQLERRM || ' in ' || (SELECT min(rule) FROM ree_rules WHERE ruleset = 'fuzzed'));
END $$;

CREATE FUNCTION fuzz_rule(rule text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    BEGIN
        PERFORM ree_from_pattern(relations, p, q, p_pattern, q_pattern) FROM ree_to_pattern(rule);
    EXCEPTION WHEN feature_not_supported THEN
        NULL;
    END;
    PERFORM ree_describe(rule), ree_sql(rule, 'violations');
    PERFORM ree_add_rule(rule, 'fuzzed');
    PERFORM verify_ruleset();
END $$;

CREATE FUNCTION fuzz_json(document text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF ree_import(document, 'fuzzed') > 0 THEN PERFORM verify_ruleset(); END IF;
END $$;

\ir generators.sql

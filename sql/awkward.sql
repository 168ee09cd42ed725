-- Tables on which tools of this kind often go wrong, each taken through every function.
CREATE SCHEMA awkward;
SET search_path = awkward, public;
SET client_min_messages = error;

CREATE TABLE no_rows (id int PRIMARY KEY, a text, b text);
CREATE TABLE one_row AS SELECT 1 AS id, 'x' AS a, 'y' AS b;
CREATE TABLE nulls AS
SELECT i AS id, nullif(i % 2, 0) * (i % 8) AS half, i % 4 AS b, NULL::text AS none FROM generate_series(1, 80) i;
CREATE TABLE blanks AS
SELECT i AS id, (ARRAY['', 'NULL', NULL])[i % 3 + 1] AS a, (ARRAY['NULL', '', ''])[i % 3 + 1] AS b
FROM generate_series(1, 90) i;
CREATE TABLE "O'Brien\ t0" AS
SELECT i AS "select", 'O''Brien\' || i % 4 AS "Mixed Case", E'"\\\n{' || i % 2 AS "a\""b"
FROM generate_series(1, 80) i;
CREATE TYPE size AS ENUM ('s', 'm');
CREATE DOMAIN code AS text CHECK (VALUE <> '');
CREATE TABLE kinds AS
SELECT i AS id, md5((i % 8)::text)::uuid AS u, (enum_range(NULL::size))[i % 2 + 1] AS e,
       ('c' || i % 4)::code AS d, int4send(i % 4) AS y, ARRAY[i % 2, NULL] AS r, '{}'::json AS j
FROM generate_series(1, 80) i;
-- The partitions have rows with the same ctid.
CREATE TABLE parts (id int PRIMARY KEY, a int, b int) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (1) TO (101);
CREATE TABLE high PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT i, i % 10, CASE WHEN i IN (1, 101) THEN 0 ELSE i % 5 END FROM generate_series(1, 200) i;
CREATE VIEW parts_view AS TABLE parts;

-- Whether each rule has the same counts from its text, from its SQL, in a check and after an import.
CREATE FUNCTION round_trip(source regclass, OUT found_rules boolean, OUT disagreeing text[])
LANGUAGE plpgsql AS $$
DECLARE
    saved record;
    by_sql record;
BEGIN
    SELECT count(*) > 0, array_agg(d.rule) FILTER (WHERE (d.support, d.violations) <> (m.support, m.violations))
    INTO found_rules, disagreeing
    FROM ree_discover(source, ruleset => 'awkward', reduce => false, expand => true, max_predicates => 1) d,
         ree_measure(d.rule) m;
    PERFORM ree_import(ree_export('awkward'), 'awkward again', recount => true);
    FOR saved IN
        SELECT r.*, again.support AS imported, c.support AS checked
        FROM ree_rules r
        LEFT JOIN ree_rules again ON again.meaning = r.meaning AND again.ruleset = 'awkward again'
        LEFT JOIN ree_check('awkward') c ON c.rule_id = r.rule_id
        WHERE r.ruleset = 'awkward'
    LOOP
        EXECUTE ree_sql(saved.rule_id) INTO by_sql;
        IF (by_sql.support, by_sql.violations, saved.imported, saved.checked)
           IS DISTINCT FROM (saved.support, saved.violations, saved.support, saved.support) THEN
            disagreeing := disagreeing || saved.rule;
        END IF;
    END LOOP;
    EXECUTE ree_export('awkward', 'sql');
    PERFORM ree_export('awkward', format) FROM unnest('{constraints,dbt,graphviz}'::text[]) format;
    PERFORM ree_report('awkward', max_rules => 5);
    PERFORM ree_infer(source, save => false), ree_resolve(source);
    PERFORM ree_delete_ruleset('awkward'), ree_delete_ruleset('awkward again');
END $$;
SELECT source, r.*
FROM unnest(ARRAY['no_rows', 'one_row', 'nulls', 'blanks', $$"O'Brien\ t0"$$, 'kinds', 'parts',
                  'parts_view']::regclass[]) source, round_trip(source) r;

SELECT * FROM ree_measure('nulls t0, nulls t1: t0.b = t1.b -> t0.half = t1.half');
SELECT * FROM ree_measure('nulls t0, nulls t1: t0.b = t1.b -> t0.none = t1.none');
SELECT rule, support FROM ree_discover('blanks', predicates => '{constant}', consequences => '{b}',
                                       expand => true, save => false) ORDER BY rule;
SELECT row_key, row_values FROM ree_violations('parts a, parts b: a.a = b.a -> a.b = b.b') WHERE blamed;
SELECT model, ree_match_score(model, ''::text, ''::text) FROM unnest('{edit,trigram,tfidf}'::text[]) model;

-- A column twice, and 30 booleans that nearly always agree.
SELECT format('CREATE TABLE flags AS SELECT i %% 50 AS zip, i %% 50 AS zip_again, i %% 10 AS town, %s
               FROM generate_series(1, 5000) i',
              string_agg(format('(hashint4(i) > 0) <> (hashint4(i * 32 + %s) %% 50 = 0) AS f%1$s', n), ', ')) AS create_flags
FROM generate_series(1, 30) n \gset
:create_flags;
SELECT count(*) < 100 AS is_short, count(*) FILTER (WHERE rule LIKE '%town%') AS about_town
FROM ree_discover('flags', save => false);

-- Around the sizes of machine words, the last column is still found, and a long precondition counted.
CREATE FUNCTION at_width(width int, OUT last_rule text, OUT support bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE wide AS SELECT %s, i %% 20 AS zip, i %% 5 AS town FROM generate_series(1, 400) i',
                   (SELECT string_agg(format('hashint4(i * 256 + %s) %% 30 AS c%1$s', n), ', ')
                    FROM generate_series(3, width) n));
    SELECT string_agg(rule, '; ') INTO last_rule
    FROM ree_discover('wide', predicates => '{equal}', max_predicates => 1, save => false);
    SELECT m.support INTO support
    FROM ree_measure((SELECT format('wide: %s AND zip = 1 AND town = 1 -> zip > 0', string_agg(format('c%s < 30', n), ' AND '))
                      FROM generate_series(3, width) n)) m;
    DROP TABLE wide;
END $$;
SELECT width, w.* FROM unnest('{64,65,128,129}'::int[]) width, at_width(width) w;

DROP SCHEMA awkward CASCADE;

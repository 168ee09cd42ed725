-- Models: single calls, their agreement with counting, and the registry.
\pset format unaligned
CREATE SCHEMA models;
SET search_path = models, public;
CREATE EXTENSION pg_trgm SCHEMA models;
CREATE EXTENSION fuzzystrmatch SCHEMA models;
CREATE EXTENSION citext SCHEMA models;

SELECT ree_match('edit', 'kitten', 'sitting', 0.57) AS above, ree_match('edit', 'kitten', 'sitting') AS below,
       ree_match('edit', '', '', 1) AS empty, ree_match('trigram', '', 'a') AS one_empty,
       ree_match('tfidf', 'Acme, Inc.', 'inc ACME', 1) AS reordered,
       ree_match_score('edit', 'Москва', 'Масква')::real AS cyrillic,
       ree_match_score('edit', '東京都', '京都')::real AS japanese,
       ree_match('edit', NULL, 'a') IS NULL AS is_null,
       ree_match('edit', ROW(NULL, NULL), 'a') IS NULL AS all_null,
       ree_match('edit', ROW('a', NULL, 1), 'a 1', 1) AS fields;
SELECT ree_match('edit', repeat('ab', 500000) || 'x', repeat('ab', 500000) || 'y', 0.999) AS edit,
       ree_match('trigram', repeat('ab ', 400000), 'AB', 1) AS trigram;
SELECT ree_match('edit', repeat('a', 1000000), repeat('b', 1000000));
SELECT ree_match_score('cosine', '{3,4}'::real[], '{4,3}'::float8[]) AS cosine,
       ree_match('cosine', '{0,0}'::real[], '{0,0}'::real[]) AS zero;
SELECT ree_match('cosine', '{1,2}'::real[], '{1,2,3}'::real[]);
SELECT ree_match('cosine', '{1,NULL}'::real[], '{1,2}'::real[]);
SELECT ree_match('edit', 'a', 'b', 80);
SELECT ree_match('edit', 'a');
SELECT ree_match('nonesuch', 'a', 'b');

CREATE TABLE words AS
SELECT i AS id, i % 7 AS shelf, w AS word, CASE WHEN i % 2 = 0 THEN upper(w) ELSE w END::citext AS loose,
       w::char(20) AS padded, round(i % 9 + 100, i % 3) AS amount,
       ARRAY[i % 3, i % 5, 1]::real[] AS vector
FROM generate_series(1, 120) i,
     LATERAL (SELECT nullif(translate(left(md5((i % 30)::text), i % 11) || left(md5(i::text), i % 2),
                                      '0123456789', 'aab  céд1-'), 'a')) AS w (w);
ALTER TABLE words ADD PRIMARY KEY (id);

-- The measures are those of levenshtein and pg_trgm.
SELECT count(*) AS pairs,
       bool_and(abs(ree_match_score('edit', a, b) - 1 + levenshtein(a, b)::float8 / greatest(length(a), length(b))) < 1e-9) AS edit,
       bool_and(abs(ree_match_score('trigram', a, b) - similarity(a, b)) < 1e-6) AS trigram
FROM (SELECT x.word AS a, y.word AS b FROM words x, words y) p WHERE a ~ '^[a-z][ -~]*$' AND b ~ '^[ -~]*$';

CREATE FUNCTION same_start(a text, b text) RETURNS boolean RETURN nullif(left(a, 2), 'ab') = left(b, 2);
CREATE FUNCTION is_long(a text) RETURNS boolean RETURN length(a) > 5;
CREATE TABLE twins (a int REFERENCES words, b int REFERENCES words, sure boolean);
INSERT INTO twins SELECT i, i + 30, i % 10 > 0 FROM generate_series(1, 60) i;
SELECT ree_create_model('start', 'function', function => 'same_start');
SELECT ree_create_model('near_start', 'function', function => 'same_start(text, text)', blocking => 'edit');
SELECT ree_create_model('long', 'function', function => 'is_long', columns => '{word}');
SELECT ree_create_model('twins', 'pairs', pairs => 'twins');
SELECT ree_create_model('rare', 'tfidf', 'words', columns => '{word}', threshold => 0.5);
SELECT ree_create_model('alike', 'record', 'words', columns => '{word,amount}');
SELECT ree_match('twins', 1, 31) AS listed, ree_match('twins', 31::bigint, '1') AS reversed,
       ree_match('twins', 10, 40) AS denied;
SELECT name, kind, threshold, source, columns, function, blocking FROM ree_models ORDER BY name;

-- Whether ree_measure counts what SQL does. Both variables must be in the consequence.
CREATE FUNCTION agrees(tab text, pre text, cons text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    ours record := ree_measure(format('%1$s t0, %1$s t1: %s -> %s', tab, pre, cons));
    plain record;
BEGIN
    EXECUTE format('SELECT count(*) FILTER (WHERE %3$s) AS support, count(*) FILTER (WHERE NOT %3$s) AS violations
                    FROM %1$s t0, %1$s t1 WHERE t0.id <> t1.id AND %2$s', tab, pre, cons) INTO plain;
    RETURN CASE WHEN (ours.support, ours.violations) <> (plain.support, plain.violations)
                THEN format('%s, but SQL gives %s', ours, plain)
                WHEN plain.support + plain.violations = 0 THEN 'no pairs' ELSE 'yes' END;
END $$;
SELECT call, agrees('words', call, 't0.shelf = t1.shelf') AS precondition,
       agrees('words', 't0.amount = t1.amount', call) AS consequence
FROM unnest(ARRAY[
    $$ree_match('edit', t0.word, t1.word, 0.6)$$, $$ree_match('edit', t0.loose, t1.padded)$$,
    $$ree_match('edit', t0.amount, t1.amount, 1)$$, $$ree_match('trigram', t1.word, t0.loose, 0.3)$$,
    $$ree_match('trigram', ROW(t0.word, t0.shelf), ROW(t1.word, t1.shelf))$$,
    $$ree_match('tfidf', t0.word, t1.word)$$, $$ree_match('rare', t0.word, t1.word)$$,
    $$ree_match('cosine', t0.vector, t1.vector, 0.95)$$, $$ree_match('twins', t0.id, t1.id)$$,
    $$ree_match('start', t0.word, t1.word)$$, $$ree_match('near_start', t0.word, t1.word)$$,
    $$ree_match('alike', ROW(t0.word, t0.amount), ROW(t1.word, t1.amount))$$]) AS call;
SELECT support = (SELECT count(*) FROM words WHERE shelf = 1 AND is_long(word)) AS one_row
FROM ree_measure($$words t0: t0.shelf = 1 -> ree_match('long', t0.word)$$);
SELECT ree_match('alike', 'a', 'b');

-- A function needs blocking on a large table, and its errors come through.
CREATE TABLE many AS SELECT i AS id, i / 3 AS shelf, md5((i / 2)::text) || i AS word FROM generate_series(1, 1100) i;
SELECT * FROM ree_measure($$many t0, many t1: ree_match('start', t0.word, t1.word) -> t0.shelf = t1.shelf$$);
SELECT agrees('many', 't1.shelf = t0.shelf', $$ree_match('start', t0.word, t1.word)$$);
SELECT * FROM ree_measure($$many t0, many t1: ree_match('start', t0.word, t1.word)
                            AND ree_match('edit', t1.word, t0.word) -> t0.shelf = t1.shelf$$);
SELECT * FROM ree_measure($$many t0, many t1: ree_match('near_start', t0.word, t1.word) -> t0.shelf = t1.shelf$$);
CREATE FUNCTION broken(a int, b int) RETURNS boolean RETURN a / (b - b) > 0;
SELECT ree_create_model('broken', 'function', function => 'broken');
SELECT * FROM ree_measure($$words t0, words t1: ree_match('broken', t0.id, t1.id) -> t0.shelf = t1.shelf$$);

-- Discovery chooses thresholds, and a model that a saved rule uses stays as it is.
SELECT rule, support, violations FROM ree_discover('many', predicates => '{similar}', min_confidence => 0.6,
    consequences => ARRAY['t0.shelf = t1.shelf'], save => false);
SELECT rule, support, violations FROM ree_discover('words', predicates => '{twins}', ruleset => 'twins',
    consequences => ARRAY[$$ree_match('start', t0.word, t1.word)$$], min_confidence => 0.5);
SELECT m.support = r.support AS same_when_saved FROM ree_rules r, ree_measure(r.rule_id) m WHERE ruleset = 'twins';
SELECT ree_drop_model('twins');
SELECT ree_create_model('twins', 'edit', replace => true);
SELECT ree_create_model('twins', 'edit');
TRUNCATE twins;
SELECT ree_match('twins', 1, 31) AS still_listed;
CREATE OR REPLACE FUNCTION is_long(a text) RETURNS boolean RETURN true;
SELECT ree_match('long', 'a');
SELECT ree_create_model('long', 'function', function => 'is_long', replace => true);
SELECT ree_match('long', 'a');
SELECT count(*) FROM ree_discover('many', predicates => '{twins}', save => false);

-- Two lists of papers. A few titles recur every year, so a match also needs the year.
CREATE TABLE papers AS
SELECT i AS id, CASE WHEN i <= 30 THEN 'Notes from the editor' ELSE md5(i::text) END AS title, 1990 + i % 30 AS year
FROM generate_series(1, 900) i;
CREATE TABLE reprints AS SELECT id + 1000 AS id, title || '.' AS title, year FROM papers;
CREATE VIEW gold AS SELECT id, id + 1000 AS reprint FROM papers;
SELECT ree_create_model('same_paper', 'pairs', pairs => 'gold');
SELECT rule, support, violations
FROM ree_discover('papers', related => '{reprints}', predicates => '{equal,edit}', save => false,
                  consequences => ARRAY[$$ree_match('same_paper', t0.id, t1.id)$$]);

SELECT ree_create_model('similar', 'edit');
SELECT ree_create_model('x', 'bert');
SELECT ree_create_model('x', 'link', 'words');
SELECT ree_create_model('x', 'edit', pairs => 'twins');
SELECT ree_create_model('x', 'function', function => 'md5(text)');
SELECT ree_create_model('x', 'pairs', pairs => 'many');
SELECT ree_drop_model('x');

-- A model shows its data only to those who may read it, and lends nobody's rights to a function.
CREATE ROLE regress_model_user;
GRANT USAGE, CREATE ON SCHEMA models TO regress_model_user;
SET ROLE regress_model_user;
SELECT string_agg(name, ',' ORDER BY name) AS visible FROM ree_models;
SELECT count(*) FROM ree_model_data WHERE name IN ('twins', 'rare', 'alike');
SELECT ree_match('twins', 1, 31);
SELECT ree_drop_model('broken');
CREATE FUNCTION runs_as(a text) RETURNS boolean RETURN current_user = a;
SELECT ree_create_model('runs_as', 'function', function => 'runs_as');
SELECT ree_match('runs_as', 'regress_model_user') AS own, ree_match('start', 'xy', 'xyz') AS shared;
RESET ROLE;
SELECT ree_match('runs_as', 'regress_model_user');
REVOKE EXECUTE ON FUNCTION same_start FROM PUBLIC;
SET ROLE regress_model_user;
SELECT ree_match('start', 'xy', 'xyz');
RESET ROLE;

-- With many values, a model is asked only about the pairs that the rule's equalities leave. A check
-- does not use those answers for another rule.
CREATE TABLE crates AS
SELECT i AS id, i % 400 AS shelf, nullif(i % 7, 0) AS box, 'w' || i * 7919 % 1500 AS word,
       'w' || i * 31 % 1100 AS other
FROM generate_series(1, 1600) i;
SELECT pre, agrees('crates', pre, 't0.box = t1.box')
FROM unnest(ARRAY[
    $$t0.shelf = t1.shelf AND ree_match('edit', t0.word, t1.word, 0.5)$$,
    $$t0.box = t1.shelf AND ree_match('trigram', t1.word, t0.other, 0.2)$$,
    $$t0.shelf = t1.shelf AND ree_match('edit', t0.word, t0.other, 0.5)$$]) pre;
SELECT count(ree_add_rule('crates t0, crates t1: ' || pre || $$ree_match('edit', t0.word, t1.word) -> t0.box = t1.box$$))
FROM unnest(ARRAY['t0.shelf = t1.shelf AND ', '']) pre;
SELECT (support, violations) = (saved_support, saved_violations) AS same FROM ree_check('crates');
SELECT ree_delete_ruleset('crates');

-- Example 2 of the paper. Its tables are t1 to t8; the link predictor's answers are given as pairs.
CREATE TABLE org (tid int PRIMARY KEY, oid text, org_name text, zipcode text, org_address text);
INSERT INTO org VALUES
    (1, 'o1', 'Guangzhou No One School', '510375', 'Liwan Guangzhou Guangdong'),
    (2, 'o2', 'Guangzhou No.1 Middle School', '510000', 'Liwan District, GZ, Guangdong'),
    (3, 'o3', 'Indiana U., Department of Biology', '47401', 'Indiana Ave, IN, USA'),
    (4, 'o3', 'Indiana Univ., Computer Science', '47401', 'IN');  -- o4 in Table 1, but the example needs o3
CREATE TABLE pers (tid int PRIMARY KEY, pid text, person_name text, title text);
INSERT INTO pers VALUES (5, 'p1', 'Qiang Zhang', 'Teacher'), (6, 'p2', 'Qiang Zhang', 'Teacher'),
                        (7, 'p3', 'Matthew Hahn', 'Prof.'), (8, 'p4', 'M. Hahn', 'Prof.');
CREATE VIEW works_in AS VALUES (7, 3), (8, 4);
SELECT ree_create_model('works_in', 'pairs', 'pers', 'org', pairs => 'works_in');
\set phi1 'ree_match(''trigram'', ROW(t0.org_name, t0.org_address), ROW(t1.org_name, t1.org_address), 0.5)'
SELECT * FROM ree_measure('org t0, org t1: ' || :'phi1' || ' -> t0.zipcode = t1.zipcode');
SELECT t0.tid, t1.tid FROM org t0, org t1 WHERE :phi1 AND t0.zipcode <> t1.zipcode ORDER BY 1;
\set phi2 't0.title = t1.title AND ree_match(''trigram'', t0.person_name, t1.person_name, 0.4) AND ree_match(''works_in'', t0.tid, t2.tid) AND ree_match(''works_in'', t1.tid, t3.tid) AND t2.oid = t3.oid'
SELECT * FROM ree_measure('pers t0, pers t1, org t2, org t3: ' || :'phi2' || ' -> t0.pid = t1.pid');
SELECT t0.tid, t1.tid FROM pers t0, pers t1, org t2, org t3 WHERE :phi2 AND t0.pid <> t1.pid ORDER BY 1;

SET client_min_messages = warning;
WITH rules AS (DELETE FROM ree_store.rules WHERE ruleset = 'twins' RETURNING rule_id)
DELETE FROM ree_store.predicates USING rules WHERE predicates.rule_id = rules.rule_id;
DELETE FROM ree_store.runs WHERE ruleset = 'twins';
SELECT count(ree_drop_model(name)) FROM ree_models;
DROP SCHEMA models CASCADE;
DROP ROLE regress_model_user;

-- Section 2 of "Parallel Rule Discovery from Large Datasets by Sampling": its Tables 1 and 2, and
-- its pattern format.
CREATE SCHEMA paper;
SET search_path = paper, public;
CREATE TABLE org (oid text PRIMARY KEY, org_name text, zipcode text, org_address text, city text, country text);
INSERT INTO org VALUES
    ('o1', 'Guangzhou No One School', '510375', 'Liwan Guangzhou Guangdong', 'GZ', 'CN'),
    ('o2', 'Guangzhou No.1 Middle School', '510000', 'Liwan District, GZ, Guangdong', 'GZ', 'CN'),
    ('o3', 'Indiana U., Department of Biology', '47401', 'Indiana Ave, IN, USA', NULL, 'USA'),
    ('o4', 'Indiana Univ., Computer Science', '47401', 'IN', 'Bloomington', 'US');
CREATE TABLE pers (pid text PRIMARY KEY, oid text REFERENCES org, person_name text, title text,
                   major text, person_address text, nationality text);
INSERT INTO pers VALUES
    ('p1', 'o1', 'Qiang Zhang', 'Teacher', 'math', 'Liwan, Guangzhou, GD', 'CN'),
    ('p2', 'o1', 'Qiang Zhang', 'Teacher', 'math', 'Guangzhou', 'CN'),
    ('p3', 'o3', 'Matthew Hahn', 'Prof.', 'Bioinformatics', 'Bloomington, IN, USA', 'USA'),
    ('p4', NULL, 'M. Hahn', 'Prof.', 'Bio.', NULL, NULL);

CREATE TABLE rules (name text, rule text);
INSERT INTO rules VALUES
    ('t1 and t2 conflict', 'org t0, org t1: t0.city = t1.city -> t0.zipcode = t1.zipcode'),
    ('t3 and t4 conflict', 'org t0, org t1: t0.zipcode = t1.zipcode -> t0.country = t1.country'),
    ('NULL decides nothing', 'org t0, org t1: t0.zipcode = t1.zipcode -> t0.city = t1.city'),
    ('unequal', 'org t0, org t1: t0.country <> t1.country -> t0.zipcode <> t1.zipcode'),
    ('constants', 'org t0: t0.city = ''GZ'' AND t0.zipcode <> ''510000'' -> t0.country = ''CN'''),
    ('two tables', 'pers t0, org t1: t0.oid = t1.oid -> t0.nationality = t1.country'),
    ('semi-join', 'pers t0, org t1: t0.oid = t1.oid AND t1.city IS NULL -> t0.title = ''Prof.'''),
    ('four variables', 'pers t0, pers t1, org t2, org t3: t0.title = t1.title AND t0.oid = t2.oid '
                       'AND t1.oid = t3.oid AND t2.oid = t3.oid -> t0.pid = t1.pid');
SELECT name, m.* FROM rules, ree_measure(rule) m;

SELECT rule, support FROM ree_discover('pers', '{org}', consequences => '{nationality}',
    preconditions => '{title,city}', predicates => '{equal,join}', min_support => 2, min_rows => 2,
    min_confidence => 1, save => false, reduce => false, sampling => 'none', pruning => 'none')
ORDER BY rule;

-- The paper's example of the pattern format.
SELECT * FROM ree_to_pattern($$R t, R2 s: t.A != s.B AND ree_match('M', t.C, s.D) AND t.E = 'c'
                               AND s.F != 'd' -> t.G = 'e'$$) \gx

-- There and back, for every form of predicate.
INSERT INTO rules (rule) VALUES
    ('t t0: true -> t0.a > -1.5'),
    ('t t0: t0.a = _ AND t0.b <> _ -> t0.c = _'),
    ('t t0: t0.a IS NOT NULL AND t0.a <= t0.b AND t0.a = true -> t0.c IS NULL'),
    ($$s."T" t0: t0.op1 = 'op1.left' AND t0."a b" = E'<> ''\\' -> t0.d >= '2020-01-01'::date$$),
    ($$t t0, u t1: ree_match('it''s, (a)', ROW(t0.a, t0.b), ROW(t1.a, t1.c), 0.8) AND $$ ||
     'ree_match(''odd'', t1.a) -> ree_match(''same'', t0.id, t1.id)');
SELECT count(*) AS tried, array_agg(back) FILTER (WHERE back <> rule) AS wrong
FROM rules, ree_to_pattern(rule) f, ree_from_pattern(f.relations, f.p, f.q, f.p_pattern, f.q_pattern) back;

-- The order of the attributes is free, as in the paper.
SELECT ree_from_pattern('{r t,r2 s}', '{t.a,t.e,s.b,op1}', '{t.g}', '{op1.left,1,op1.right,!=}', '{2}');
SELECT ree_to_pattern(NULL) IS NULL AND ree_from_pattern(NULL, NULL, NULL, NULL, NULL) IS NULL AS nulls;
SELECT ree_from_pattern('{r t}', '{t.a}', '{t.g}', '{}', '{2}');
SELECT ree_from_pattern('{r t}', '{t.a,op1}', '{t.g}', '{op1.left,=}', '{2}');
SELECT ree_from_pattern('{r t}', '{t.a,t.b}', '{t.g}', '{op1.left,op1.right}', '{2}');
SELECT ree_from_pattern('{r t}', '{}', '{}', '{}', '{}');
SELECT ree_from_pattern('{r t}', '{}', '{t.g}', '{}', '{NULL}');

SET client_min_messages = warning;
DROP SCHEMA paper CASCADE;

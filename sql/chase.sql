-- ree_resolve with a rule set, starting from Tables 1 and 2 and the rules φ1 and φ2 of "Parallel Rule
-- Discovery from Large Datasets by Sampling".
\pset format unaligned
CREATE SCHEMA chasing;
SET search_path = chasing, public;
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

-- Trigram similarity takes the place of the paper's language model, and a table that of its link predictor.
CREATE TABLE predictions (pid text REFERENCES pers, oid text REFERENCES org);
INSERT INTO predictions VALUES ('p1', 'o1'), ('p2', 'o2'), ('p3', 'o3'), ('p4', 'o4');
SELECT ree_create_model('works_at', 'pairs', pairs => 'predictions');
CREATE TABLE rules (name text, rule_id bigint);
CREATE FUNCTION add_rule(name text, rule text, ruleset text DEFAULT 'paper') RETURNS void
LANGUAGE sql AS 'INSERT INTO rules VALUES (name, ree_add_rule(rule, ruleset))';
CREATE FUNCTION list_pairs(source regclass, ruleset text DEFAULT 'paper', other regclass DEFAULT NULL)
RETURNS TABLE (left_key jsonb, right_key jsonb, entity_id bigint, name text) LANGUAGE sql
AS 'SELECT left_key, right_key, entity_id, name FROM ree_resolve(source, other, ruleset => ruleset) JOIN rules USING (rule_id)
    ORDER BY 3, 1, 2';
SET client_min_messages = warning;

SELECT add_rule('phi2', $$pers t0, pers t1, org t2, org t3: t0.title = t1.title
    AND ree_match('trigram', t0.person_name, t1.person_name, 0.3) AND ree_match('works_at', t0.pid, t2.oid)
    AND ree_match('works_at', t1.pid, t3.oid) AND t2.oid = t3.oid -> t0.pid = t1.pid$$);
-- No two organizations are one yet, so no two people are.
SELECT * FROM list_pairs('pers');

-- Example 2: t3 and t4 are one organization, which identifies p3 and p4.
SELECT add_rule('same site', $$org t0, org t1: t0.zipcode = t1.zipcode
    AND ree_match('trigram', t0.org_name, t1.org_name, 0.15) -> t0.oid = t1.oid$$);
SELECT * FROM list_pairs('pers');

-- φ1 equates the zip codes of t1 and t2, which identifies o1 and o2, and then p1 and p2.
SELECT add_rule('phi1', $$org t0, org t1: ree_match('trigram', ROW(t0.org_name, t0.org_address),
    ROW(t1.org_name, t1.org_address), 0.4) -> t0.zipcode = t1.zipcode$$);
SELECT * FROM list_pairs('pers');
SELECT left_key, right_key, score, rule FROM ree_resolve('org', ruleset => 'paper');
SELECT * FROM ree_entities('pers', ruleset => 'paper');
SELECT * FROM ree_golden_records('pers', ruleset => 'paper');
SELECT array_agg(zipcode ORDER BY oid) AS unchanged FROM org;

-- Only accepted rules apply.
SELECT ree_reject(rule_id) FROM rules WHERE name = 'phi1';
SELECT * FROM list_pairs('pers');

-- Two chains of 30 nodes match level by level, through a foreign key to the same table. The names
-- are many enough that the model would otherwise be confined to the initial groups of parent_id.
CREATE TABLE nodes (id int PRIMARY KEY, parent_id int REFERENCES nodes, name text);
INSERT INTO nodes SELECT copy + depth, CASE WHEN depth > 1 THEN copy + depth - 1 ELSE 0 END, md5(depth::text) || copy
FROM generate_series(1, 30) depth, unnest('{100,200}'::int[]) copy
UNION ALL SELECT 0, NULL, 'root'
UNION ALL SELECT i, 0, md5(i::text) FROM generate_series(1000, 2100) i;
SELECT add_rule('same path', $$nodes t0, nodes t1: t0.parent_id = t1.parent_id
    AND ree_match('edit', t0.name, t1.name) -> t0.id = t1.id$$, 'paths');
SELECT count(*), bool_and((right_key -> 'id')::int - (left_key -> 'id')::int = 100) AS are_copies
FROM list_pairs('nodes', 'paths');

-- A rule that concludes a model on the keys of two tables, with an expression and a constant.
CREATE TABLE leads (id int PRIMARY KEY, email text, is_active boolean);
INSERT INTO leads VALUES (1, 'A@x.org', true), (2, 'a@x.org', true), (3, 'b@x.org', false), (4, NULL, true), (5, 'c@x.org', true);
CREATE TABLE users (region text, number int, email text, PRIMARY KEY (region, number));
INSERT INTO users VALUES ('eu', 1, 'a@x.org'), ('eu', 2, 'b@x.org'), ('us', 1, NULL), ('us', 2, 'c@x.org');
CREATE TABLE labels (id int REFERENCES leads, region text, number int, FOREIGN KEY (region, number) REFERENCES users);
INSERT INTO labels VALUES (1, 'eu', 1);
SELECT ree_create_model('same_user', 'pairs', pairs => 'labels');
SELECT add_rule('same email', $$leads t0, users t1: lower(t0.email) = t1.email AND t0.is_active = true
    -> ree_match('same_user', t0.id, ROW(t1.region, t1.number))$$, 'crm');
SELECT * FROM list_pairs('leads', 'crm');
SELECT * FROM list_pairs('leads', 'crm', 'leads');
SELECT ree_add_exception(rule_id, '{"id": 5}') FROM rules WHERE name = 'same email';
SELECT * FROM list_pairs('users', 'crm', 'leads');

-- An id may repeat. A group of 100,000 equal values takes linear time.
CREATE TABLE visits AS SELECT i / 2 AS visitor_id, CASE WHEN i < 100000 THEN 0 ELSE i / 2 END AS cookie
FROM generate_series(0, 100009) i;
SELECT add_rule('same cookie', 'visits t0, visits t1: t0.cookie = t1.cookie -> t0.visitor_id = t1.visitor_id', 'web');
RESET client_min_messages;
SET statement_timeout = '60s';
SELECT count(*), max(entity_id) FROM ree_resolve('visits', ruleset => 'web');
SELECT row_count, count(*) FROM ree_golden_records('visits', ruleset => 'web') GROUP BY 1 ORDER BY 1;
RESET statement_timeout;

SELECT * FROM ree_resolve('leads', ruleset => 'paper');
SELECT * FROM ree_resolve('pers', 'leads', ruleset => 'paper');
SELECT * FROM ree_resolve('pers', ruleset => 'absent');
SELECT * FROM ree_resolve('pers', ruleset => 'paper', columns => '{title}');

SET client_min_messages = warning;
SELECT ree_delete_ruleset(ruleset) FROM unnest('{paper,paths,crm,web}'::text[]) AS ruleset;
SELECT ree_drop_model('works_at'), ree_drop_model('same_user');
DELETE FROM ree_store.entity_mappings;
DROP SCHEMA chasing CASCADE;

-- Accepting, rejecting, annotating, adding and deleting rules, and what later runs do to them.
CREATE SCHEMA curate;
SET search_path = curate, public;
ALTER SEQUENCE ree_rule_ids RESTART 1000001;  -- for the sake of the messages

CREATE TABLE homes AS
SELECT i AS id, 'z' || i % 20 AS zip, 'c' || i % 10 AS city, i % 3 AS floor, 'lift' || i % 3 / 2 AS lift
FROM generate_series(1, 600) i;
ALTER TABLE homes ADD PRIMARY KEY (id);
CREATE VIEW rules AS
SELECT rule, violations, patterns, origin, status, note, tolerance
FROM ree_rules WHERE ruleset = 'homes' ORDER BY rule, rule_id;
CREATE FUNCTION id(pattern text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE found_id bigint;
BEGIN
    SELECT rule_id INTO STRICT found_id FROM ree_rules WHERE ruleset = 'homes' AND rule LIKE pattern;
    RETURN found_id;
END $$;

SELECT count(*) FROM ree_discover('homes', consequences => '{city,lift}', max_predicates => 1,
                                  reduce => false, sampling => 'none', pruning => 'none');
SELECT change, count(*) FROM ree_changes WHERE ruleset = 'homes' GROUP BY change;
SELECT ree_accept(id('%t0.zip = t1.zip%'), id('%t0: t0.floor%')), ree_reject(id('%t0: t0.zip%'));
SELECT ree_annotate(id('%t0.floor = t1.floor%'), 'ask the owner'), ree_set_tolerance(id('%t0.zip = t1.zip%'), 0.01);
TABLE rules;

-- Nothing changes on the same data, and the rejected rule is not offered again.
SELECT * FROM ree_rediscover('homes');

-- The accepted tableau stays as it is, beside the one found now. A rule with a note is kept.
UPDATE homes SET lift = 'stairs' || id WHERE floor = 2 AND id % 2 = 0;
UPDATE homes SET city = 'elsewhere' WHERE id = 1;
SELECT change, rule, violations, previous_violations FROM ree_rediscover('homes') ORDER BY 1, 2;
TABLE rules;
SELECT change, rule FROM ree_rediscover('homes') ORDER BY 1, 2;

-- However it is typed, it is one rule, and the same as the discovered one.
SELECT id('%t0.zip = t1.zip%') AS fd \gset
SELECT ree_add_rule('HOMES a,homes B:b.ZIP=a.zip->a.city=b.city') = :fd AS same;
SELECT ree_add_rule('homes: floor != 2 -> lift = ''lift0''', note => 'by law') =
       ree_add_rule('curate.homes h: 2 <> h.floor -> h.lift = ''lift0''', 'homes', tolerance => 3) AS same;
SELECT count(ree_add_rule(rule)) FROM unnest(ARRAY[
    'homes: floor != 1 -> lift = ''lift0''', 'homes: -> floor >= 0', 'homes: true -> id < 500.5']) rule;
SELECT count(*) FROM ree_rediscover('homes');
SELECT * FROM rules WHERE origin = 'typed';

-- Exceptions take rows out of a rule, by value or by key.
SELECT * FROM ree_measure(:fd);
SELECT ree_add_exception(:fd, '{"zip": "z1"}', 'two cities share it');
SELECT ree_add_exception(:fd, '{"zip": "z1"}'), ree_add_exception(:fd, '{"id": " 2", "lift": null}');
SELECT matching, note FROM ree_exceptions WHERE rule_id = :fd ORDER BY 1;
SELECT * FROM ree_measure(:fd);
SELECT ree_delete_exception(:fd, '{"zip": "z1"}'), ree_delete_exception(:fd, '{"id": "02", "lift": null}');
SELECT ree_add_exception(:fd, row_key) FROM ree_violations(:fd) WHERE blamed;
SELECT * FROM ree_measure(:fd);

-- Mistakes
SELECT ree_add_rule('homes: -> flor > 0');
SELECT ree_add_rule('homes: floor = _ -> lift = _');
SELECT ree_add_rule('homes: -> floor > 0', '');
SELECT ree_add_rule(NULL);
SELECT ree_set_tolerance(:fd, -1);
SELECT ree_annotate(NULL, 'x');
SELECT ree_accept(:fd, 0);
SELECT ree_accept(VARIADIC NULL), ree_reject(VARIADIC '{}');
SELECT ree_add_exception(:fd, '{}');
SELECT ree_add_exception(:fd, '["z1"]');
SELECT ree_add_exception(:fd, '{"zap": "z1"}');
SELECT ree_add_exception(:fd, '{"id": "one"}');
SELECT ree_delete_exception(:fd, '{"id": 77}');
SELECT ree_rediscover('nothing');
BEGIN READ ONLY;
SELECT ree_reject(:fd);
ROLLBACK;

-- Only the owner decides. Another reader sees no exception on a column that is closed to it.
CREATE ROLE regress_ree_guest;
GRANT USAGE ON SCHEMA curate TO regress_ree_guest;
GRANT SELECT (zip, city) ON homes TO regress_ree_guest;
SET ROLE regress_ree_guest;
SELECT ree_reject(:fd);
SELECT ree_delete_ruleset('homes');
SELECT (SELECT count(*) FROM ree_exceptions) AS exceptions, (SELECT count(*) FROM ree_baselines) AS baselines;
SELECT ree_sql(:fd);
RESET ROLE;
DROP OWNED BY regress_ree_guest;
DROP ROLE regress_ree_guest;

-- A deleted rule leaves nothing behind, and may be found again.
SELECT count(*) FROM ree_check('homes');
SELECT ree_delete_rule(:fd);
SELECT rule FROM ree_rediscover('homes') WHERE change = 'new';
SELECT ree_delete_ruleset('homes');
SELECT count(*) FROM (
    SELECT rule_id FROM ree_store.rules UNION ALL SELECT rule_id FROM ree_store.predicates UNION ALL
    SELECT rule_id FROM ree_store.tableaux UNION ALL SELECT rule_id FROM ree_store.exceptions UNION ALL
    SELECT rule_id FROM ree_store.baselines UNION ALL SELECT rule_id FROM ree_store.checks UNION ALL
    SELECT rule_id FROM ree_store.changes) AS all_rows
WHERE rule_id > 1000000;

SET client_min_messages = warning;
DROP SCHEMA curate CASCADE;

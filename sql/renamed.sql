-- While the original table or column exists, a replacement under its name grants no access to its rules.
CREATE ROLE regress_ree_analyst;
CREATE TABLE staff AS SELECT i % 4 AS dept, 'secret' || i % 4 AS code FROM generate_series(1, 200) i;
GRANT SELECT ON staff TO regress_ree_analyst;
SELECT count(*) FROM ree_discover('staff', predicates => '{constant}');
CREATE FUNCTION count_visible_patterns() RETURNS bigint LANGUAGE sql SET role = regress_ree_analyst AS $$
    SELECT count(*) FROM ree_tableaux JOIN ree_rules USING (rule_id) WHERE ruleset = 'staff'
$$;
SELECT count_visible_patterns();

ALTER TABLE staff RENAME TO staff_raw;
REVOKE SELECT ON staff_raw FROM regress_ree_analyst;
CREATE TABLE staff AS SELECT dept, md5(code) AS code FROM staff_raw;
GRANT SELECT ON staff TO regress_ree_analyst;
SELECT count_visible_patterns();

DROP TABLE staff;
ALTER TABLE staff_raw RENAME TO staff;
ALTER TABLE staff RENAME code TO code_raw;
ALTER TABLE staff ADD code text;
GRANT SELECT (dept, code) ON staff TO regress_ree_analyst;
SELECT count_visible_patterns();

-- A run that reaches time_limit removes no rule.
SET client_min_messages = error;
SELECT count(*) FROM ree_discover('staff', time_limit => '1 microsecond');
SELECT count(*) FROM ree_rules WHERE ruleset = 'staff';

DROP FUNCTION count_visible_patterns;
DROP TABLE staff;
DROP ROLE regress_ree_analyst;

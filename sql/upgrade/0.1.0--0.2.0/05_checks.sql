
-- Existing rules get the time zone of the session that runs the upgrade.
-- ADD COLUMN cannot have the default, because a function uses the table's row type.
ALTER TABLE ree_store.rules ADD COLUMN time_zone text;
ALTER TABLE ree_store.rules ALTER time_zone SET DEFAULT current_setting('TimeZone');
UPDATE ree_store.rules SET time_zone = DEFAULT;

CREATE OR REPLACE VIEW ree_rules WITH (security_barrier) AS
SELECT rule_id, ruleset, ree_store.local_text(tables, rule) AS rule,
       support, violations, confidence, exceptions, score, patterns,
       origin, status, note, tolerance, owner, run_id, created_at, tables, identity, meaning, reads,
       time_zone
FROM (TABLE ree_store.rules) AS r WHERE ree_store.may_read(current_user, owner, reads);

ALTER TABLE ree_store.checks ADD COLUMN total_covered_rows bigint;

CREATE OR REPLACE VIEW ree_checks WITH (security_barrier) AS
SELECT r.ruleset, r.rule, c.* FROM ree_store.checks c JOIN ree_rules r USING (rule_id);

ALTER TABLE ree_store.baselines ADD COLUMN fingerprint_version int DEFAULT 1;

CREATE OR REPLACE VIEW ree_baselines WITH (security_barrier) AS
SELECT b.* FROM ree_store.baselines b JOIN ree_rules r USING (rule_id)
WHERE r.owner = current_user OR (SELECT rolsuper FROM pg_roles WHERE rolname = current_user);


-- A rule without a tolerance now passes its usual rate of violations. Rules that were accepted under
-- 0.1.0 get an explicit tolerance, so they stay strict.
ALTER TABLE ree_store.rules ADD COLUMN has_tolerance boolean;
ALTER TABLE ree_store.rules ALTER has_tolerance SET DEFAULT false;
UPDATE ree_store.rules SET has_tolerance = status = 'accepted' OR tolerance > 0;

CREATE OR REPLACE FUNCTION ree_check(
    ruleset text DEFAULT NULL,
    only_accepted boolean DEFAULT false,
    recent text DEFAULT NULL,
    max_drop float8 DEFAULT 0.1,
    save boolean DEFAULT true,
    channel text DEFAULT 'ree')
RETURNS TABLE (rule_id bigint, rule text, status text, failed boolean,
               support bigint, violations bigint, confidence float8, exceptions bigint,
               new_rows bigint, saved_support bigint, saved_violations bigint,
               saved_confidence float8, detail text)
LANGUAGE c ROWS 100 AS 'MODULE_PATHNAME';

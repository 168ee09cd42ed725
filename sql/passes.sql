-- The setting ree.disabled_passes.
CREATE TEMP TABLE addresses AS
SELECT i % 200 AS zip, 'c' || i % 200 / 4 AS city, 's' || i % 200 / 20 AS state
FROM generate_series(1, 2000) i;
SELECT rule FROM ree_discover('addresses', save => false) ORDER BY rule COLLATE "C";
SET ree.disabled_passes = 'drop_implied_rules, sort_rules';
SELECT rule FROM ree_discover('addresses', save => false, predicates => '{equal}')
ORDER BY rule COLLATE "C";
SET ree.disabled_passes = 'cover';
SELECT rule FROM ree_discover('addresses', save => false);
RESET ree.disabled_passes;

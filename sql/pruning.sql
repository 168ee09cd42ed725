-- Learned pruning: what it finds, what it records, and the life of its model.
CREATE TABLE sums AS
SELECT a, b, c, (a + b + c) % 5 AS total, abs(hashint4(-i)) % 7 AS d, abs(hashint4(7 * i)) % 9 AS e
FROM generate_series(1, 5000) AS i, abs(hashint4(i)) AS h,
     LATERAL (VALUES (h % 5, h / 5 % 5, h / 25 % 5)) AS v (a, b, c);
CREATE VIEW last_run AS
SELECT pruning, exhaustive, rules, m.run_id = r.run_id AS trained, m.source_rows AS trained_on
FROM ree_runs r LEFT JOIN ree_pruning_models m USING (ruleset, owner) WHERE ruleset = 'sums';

-- A small search is not pruned.
SELECT count(*) FROM ree_discover('sums');
TABLE last_run;

SELECT rule, confidence FROM ree_discover('sums', pruning => 'dqn') ORDER BY rule COLLATE "C";
TABLE last_run;

-- The model is reused until the table, or the search, is no longer much the same.
INSERT INTO sums SELECT * FROM sums LIMIT 200;
SELECT count(*) FROM ree_discover('sums', pruning => 'dqn');
TABLE last_run;
INSERT INTO sums TABLE sums;
SELECT count(*) FROM ree_discover('sums', pruning => 'dqn', save => false);
TABLE last_run;
SELECT count(*) FROM ree_discover('sums', pruning => 'dqn');
TABLE last_run;
SELECT count(*) FROM ree_discover('sums', pruning => 'dqn', min_confidence => 0.95);
TABLE last_run;

-- A damaged one is replaced.
UPDATE ree_store.pruning_models SET data = substring(data FROM 2) WHERE ruleset = 'sums';
SELECT count(*) FROM ree_discover('sums', pruning => 'dqn', min_confidence => 0.95);
TABLE last_run;

SELECT count(*) FROM ree_discover('sums', pruning => 'gain');
SELECT pruning, exhaustive FROM last_run;

-- A model is dumped, is hidden from those who may not read the table, and goes with its set.
SELECT count(*) FROM ree_dump.read_entries(false) WHERE store = 'pruning_models';
CREATE ROLE regress_ree_stranger;
SET ROLE regress_ree_stranger;
SELECT count(*) FROM ree_pruning_models;
RESET ROLE;
DROP ROLE regress_ree_stranger;
SELECT ree_delete_ruleset('sums');
SELECT count(*) FROM ree_pruning_models WHERE ruleset = 'sums';

DROP VIEW last_run;
DROP TABLE sums;

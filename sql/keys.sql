-- UNIQUE and REFERENCES: typed, measured and discovered.
CREATE SCHEMA keys;
SET search_path = keys, public;

CREATE TABLE ports (code text PRIMARY KEY, open boolean);
INSERT INTO ports SELECT 'P' || i, i > 2 FROM generate_series(1, 20) i;
CREATE TABLE trips AS
SELECT i AS id, CASE WHEN i % 100 > 0 THEN 'P' || 1 + i % 21 END AS port, i / 25 AS day, i % 25 AS slot,
       'slot' || i % 25 AS slot_name, CASE WHEN i % 2 = 0 THEN 'T' || least(i, 996) END AS ticket,
       abs(hashint4(i)) % 200000 / 7.0 AS price, 1 AS "references"
FROM generate_series(1, 1000) i;

SELECT rule, m.* FROM unnest(ARRAY[
    'trips: UNIQUE (ticket)',
    'trips x: true -> unique(x.day,x.slot)',
    'trips: id < 998 -> Unique ticket',
    'trips: port REFERENCES ports (code)',
    'trips: -> (port) references keys.ports(code)',
    'trips t, ports p: p.open AND t.day = 1 -> t.port REFERENCES p.code',
    'trips a, trips b: (a.day, a.slot) REFERENCES (b.slot, b.day)',
    'trips t: -> t.references = 1']) rule, ree_measure(rule) m;
SELECT count(*) FROM trips WHERE port NOT IN (SELECT code FROM ports);
SELECT * FROM ree_violations('trips: UNIQUE (ticket)');

-- What is printed reads back as the same rule.
SELECT count(ree_add_rule(rule, 'typed keys')) FROM unnest(ARRAY[
    'trips: day > 3 -> UNIQUE (slot, day, slot)', 'trips: UNIQUE (day, slot)',
    'trips: (slot, day) REFERENCES trips (day, slot)', 'trips: port REFERENCES ports (code)']) rule;
SELECT rule, r.violations, ree_add_rule(rule, 'typed keys') = rule_id AS same, m.violations
FROM ree_rules r, ree_measure(rule_id) m WHERE ruleset = 'typed keys' ORDER BY rule;

-- With reduce, neither an accident nor the name of a slot makes a key.
SELECT rule, support, violations, exceptions
FROM ree_discover('trips', related => '{ports}', predicates => '{unique,references}', save => false);
SELECT rule, violations
FROM ree_discover('trips', predicates => '{unique}', columns => '{day,slot,slot_name,price}',
                  reduce => false, save => false) ORDER BY rule;
SELECT rule FROM ree_discover('trips', predicates => '{unique}', consequences => '{slot}', save => false);
SELECT count(*) FROM ree_discover('trips', related => '{ports}', predicates => '{equal,constant,join}', save => false) WHERE rule ~ 'UNIQUE|REFERENCES';

\set VERBOSITY terse
SELECT ree_measure('trips: UNIQUE ()');
SELECT ree_measure('trips: UNIQUE (day, 1)');
SELECT ree_measure('trips: day UNIQUE');
SELECT ree_measure('trips a, trips b: UNIQUE (a.day)');
SELECT ree_measure('trips: (day, slot) REFERENCES ports (code)');
SELECT ree_measure('trips: day REFERENCES ports (code)');
SELECT ree_measure('trips: port REFERENCES harbours (code)');
SELECT ree_measure('trips: port REFERENCES ports');
SELECT ree_measure('trips a, trips b: a.id = b.id -> a.day REFERENCES b.slot');
SELECT ree_to_pattern('trips: UNIQUE (day)');
SELECT verdict, violations FROM ree_explain('trips: UNIQUE (ticket)');

SELECT ree_delete_ruleset('typed keys');
SET client_min_messages = warning;
DROP SCHEMA keys CASCADE;

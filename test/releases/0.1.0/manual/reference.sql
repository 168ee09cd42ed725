SELECT * FROM ree_discover('customers');
SELECT * FROM ree_discover('orders', related => '{customers,products}');
SELECT * FROM ree_discover('orders', consequences => '{carrier}', expand => true, save => false);

SELECT * FROM ree_measure('customers a, customers b: a.zip = b.zip -> a.state = b.state');
SELECT rule, m.* FROM ree_rules, ree_measure(rule_id) m WHERE ruleset = 'customers';

SELECT * FROM ree_explain('customers t0, customers t1: t0.zip = t1.zip -> t0.state = t1.state');

SELECT * FROM ree_to_pattern($$r t, s u: t.a <> u.b AND t.e = 'c' AND u.f <> 'd' -> t.g = _$$);

SELECT * FROM ree_resolve('customers');           -- duplicates within a table

CREATE TABLE leads AS SELECT id, name || '.' AS name, zip FROM customers WHERE id <= 300;
SELECT * FROM ree_resolve('customers', 'leads');  -- matches between two

SELECT ree_match('edit', 'kitten', 'mitten', 0.8), ree_match_score('trigram', 'Acme Inc', 'ACME');

CREATE TABLE known AS SELECT c.id AS customer, l.id AS lead
FROM customers c JOIN leads l ON l.name = c.name || '.' AND l.zip = c.zip;
SELECT ree_create_model('same_person', 'pairs', pairs => 'known');
SELECT rule FROM ree_discover('customers', related => '{leads}', predicates => '{equal,similar}',
    consequences => ARRAY[$$ree_match('same_person', t0.id, t1.id)$$]);

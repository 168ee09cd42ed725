CREATE EXTENSION ree;
SELECT rule, confidence, exceptions FROM ree_discover('customers');
SELECT rule, confidence, exceptions FROM ree_discover('orders', related => '{customers,products}');

SELECT * FROM ree_errors('customers');    -- wrong cells, with the likely right value
SELECT * FROM ree_check('customers');     -- which rules the data has begun to break
SELECT * FROM ree_resolve('customers');   -- rows that are the same entity

SELECT * FROM ree_errors('customers');                 -- suspect cells, most probable first

SELECT ree_add_rule('customers t0, customers t1: t0.zip = t1.zip -> t0.city = t1.city');
SELECT * FROM ree_repair('customers');                 -- a dry run of what accepted rules say
SELECT * FROM ree_repair('customers', apply => true);  -- returns a repair_id
SELECT * FROM ree_undo(1);

SELECT * FROM ree_repair('customers', apply => true, cells => (
    SELECT jsonb_agg(e) FROM ree_errors('customers') e WHERE column_name = 'city' AND probability > 0.95));

SELECT * FROM ree_discover('orders');
SELECT ree_accept(2, 3), ree_reject(1);
SELECT ree_add_rule('orders: -> quantity > 0');
SELECT cron.schedule('orders', '0 3 * * *', $$SELECT ree_check('orders')$$);
LISTEN ree;

-- After a notification:
SELECT rule_id, rule, detail FROM ree_checks WHERE failed AND checked_at > current_date;
SELECT * FROM ree_violations(2) WHERE is_new;
SELECT ree_acknowledge('orders');  -- if the rows are to stay as they are

SELECT * FROM ree_discover('orders', related => '{customers,products}', save => false,
    predicates => '{unique,references}');

SELECT ree_add_exception(2, '{"payment": "voucher"}', 'vouchers have prices of their own');
SELECT ree_add_exception(2, row_key) FROM ree_violations(2) WHERE is_new;

SELECT * FROM ree_check('orders', recent => $$ordered_on > current_date - 7$$);

SELECT o.* FROM ree_violations(2) v JOIN orders o ON o.id = (v.row_key ->> 'id')::int WHERE v.blamed;

CREATE EXTENSION IF NOT EXISTS pg_cron;
GRANT USAGE ON SCHEMA cron TO engineer;

SELECT cron.schedule('check', '0 3 * * *', $$SELECT ree_check('orders')$$);
SELECT cron.schedule('repair', '0 4 * * *', $$SELECT ree_repair('orders', apply => true)$$);
SELECT cron.schedule('rediscover', '0 5 * * 0', $$SELECT ree_rediscover('orders')$$);

SELECT count(*) FROM ree_discover('orders');
SELECT ree_export('orders') \g (format=unaligned tuples_only) orders.json
SELECT ree_export('orders', 'constraints', only_accepted => true);

\set document `cat orders.json`
SELECT ree_import(:'document', 'orders again', schema => 'public', recount => true);

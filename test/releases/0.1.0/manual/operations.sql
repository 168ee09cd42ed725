SELECT pid, application_name FROM pg_stat_activity WHERE application_name LIKE 'ree: %';

DELETE FROM ree_store.repairs WHERE repaired_at < now() - interval '1 year';

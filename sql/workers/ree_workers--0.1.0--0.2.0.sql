\echo Use "ALTER EXTENSION ree_workers UPDATE" to load this file. \quit

-- The objects of ree_workers are the same in both versions.

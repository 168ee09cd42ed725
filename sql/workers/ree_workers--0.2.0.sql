\echo Use "CREATE EXTENSION ree_workers CASCADE" to load this file. \quit

SET LOCAL search_path = pg_catalog, pg_temp;

DO $do$ DECLARE
    entry text := format('%s.ree_work',
                         (SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'ree'));
BEGIN
    EXECUTE format($create$
        CREATE FUNCTION ree_store.on_workers(server text, workers int[], requests bytea[])
        RETURNS SETOF bytea LANGUAGE plproxy AS %L$create$,
        format('CLUSTER pg_catalog.concat(server); SPLIT workers, requests; RUN ON workers;
                SELECT %s(r) FROM pg_catalog.unnest(requests) AS r;', entry));
    EXECUTE format($create$
        CREATE FUNCTION ree_store.workers_without_ree(server text, workers int[])
        RETURNS SETOF text LANGUAGE plproxy AS %L$create$,
        format('CLUSTER pg_catalog.concat(server); SPLIT workers; RUN ON workers;
                SELECT pg_catalog.concat(w) FROM pg_catalog.unnest(workers) AS w
                WHERE pg_catalog.to_regprocedure(%L) IS NULL;', entry || '(pg_catalog.bytea)'));
END $do$;
COMMENT ON FUNCTION ree_store.workers_without_ree IS 'list the workers that have yet to replay CREATE EXTENSION ree';
COMMENT ON FUNCTION ree_store.on_workers IS 'send each worker its request, and wait for all answers';

-- A request names the role that it is from, so only ree_discover may send one.
REVOKE ALL ON FUNCTION ree_store.on_workers, ree_store.workers_without_ree FROM PUBLIC;


-- The steps that apply to all objects of the extension. An upgrade script repeats them.

SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
DECLARE
    store regclass;
    helper regprocedure;
    publications CONSTANT text := (SELECT string_agg(quote_ident(pubname), ', ') FROM pg_publication WHERE puballtables);
BEGIN
    FOR store IN
        SELECT oid FROM pg_class WHERE relnamespace = 'ree_store'::regnamespace AND relkind = 'r'
    LOOP
        -- With no policy, this excludes even the members of pg_read_all_data and pg_write_all_data.
        EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', store);
        IF NOT EXISTS (SELECT FROM pg_index WHERE indrelid = store AND indisprimary) THEN
            EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', store);
        END IF;
    END LOOP;

    -- The views and pg_dump call these, whatever ALTER DEFAULT PRIVILEGES has revoked.
    FOR helper IN
        SELECT p.oid FROM pg_proc p JOIN pg_depend ON (classid, objid) = (p.tableoid, p.oid)
        WHERE pronamespace IN ('ree_store'::regnamespace, 'ree_dump'::regnamespace)
          AND deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ree')
          AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO PUBLIC', helper);
    END LOOP;
    REVOKE EXECUTE ON FUNCTION ree_store.restore, ree_store.bind_replicated_identity FROM PUBLIC;

    IF publications IS NOT NULL THEN
        RAISE WARNING 'publication % includes the tables of extension ree', publications
        USING DETAIL = 'A subscriber stops at the first change to a table that it does not have.',
              HINT = 'On each subscriber, create or update the extension, then run ALTER SUBSCRIPTION ... REFRESH PUBLICATION.';
    END IF;
END $$;

-- The views and SQL bodies have now bound their names, under a search_path with the extension's
-- schema on it. A user's function in that schema may have been a closer match than the built-in one.
DO $$
DECLARE
    shadowing_object text;
BEGIN
    WITH members AS (
        SELECT classid, objid FROM pg_depend
        WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ree')),
    parts AS (
        TABLE members
        UNION SELECT classid, objid FROM pg_depend
        WHERE (refclassid, refobjid) IN (TABLE members) AND deptype IN ('a', 'i'))
    SELECT pg_describe_object(refclassid, refobjid, 0) INTO shadowing_object
    FROM pg_depend JOIN parts USING (classid, objid)
    WHERE refclassid IN ('pg_proc'::regclass, 'pg_operator'::regclass)
      AND (refclassid, refobjid) NOT IN (TABLE members);
    IF FOUND THEN
        RAISE '% would be called in place of a built-in one', shadowing_object
        USING ERRCODE = 'object_not_in_prerequisite_state',
              HINT = 'Create the extension in a schema of its own.';
    END IF;
END $$;

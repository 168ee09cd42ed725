-- One line for each object of the extension ree and each of its parts, with definition, comment and
-- privileges. It has no OID, so the lines of two databases can be compared.
SET search_path = pg_catalog;
WITH RECURSIVE objects AS (
    SELECT classid, objid FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ree')
    UNION
    SELECT d.classid, d.objid
    FROM pg_depend d JOIN objects o ON (d.refclassid, d.refobjid) = (o.classid, o.objid)
    WHERE d.deptype IN ('a', 'i')),
lines AS (
    SELECT pg_describe_object(classid, objid, 0) AS name, CASE classid::regclass::text
        WHEN 'pg_proc' THEN (SELECT concat(pg_get_functiondef(oid), proacl) FROM pg_proc WHERE oid = objid)
        WHEN 'pg_class' THEN (
            SELECT concat_ws(' ', relkind, relpersistence, relrowsecurity, relreplident, reloptions,
                             relacl, pg_get_viewdef(oid), pg_get_indexdef(oid), (
                SELECT array_agg((attname, format_type(atttypid, atttypmod), attnotnull, attstorage,
                                  attcollation, attacl, col_description(attrelid, attnum)) ORDER BY attnum)
                FROM pg_attribute WHERE attrelid = objid AND attnum > 0 AND NOT attisdropped))
            FROM pg_class WHERE oid = objid)
        WHEN 'pg_attrdef' THEN (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE oid = objid)
        WHEN 'pg_constraint' THEN pg_get_constraintdef(objid)
        WHEN 'pg_namespace' THEN (SELECT nspacl::text FROM pg_namespace WHERE oid = objid)
        WHEN 'pg_trigger' THEN (
            SELECT concat(pg_get_triggerdef(oid), tgenabled) FROM pg_trigger WHERE oid = objid)
        WHEN 'pg_event_trigger' THEN (
            SELECT (evtevent, evtfoid::regproc, evtenabled, evttags)::text
            FROM pg_event_trigger WHERE oid = objid)
        WHEN 'pg_policy' THEN (
            SELECT (polcmd, polroles, pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))::text
            FROM pg_policy WHERE oid = objid)
        END AS definition,
        obj_description(objid, classid::regclass::name) AS comment
    FROM objects
    UNION ALL
    SELECT 'dump of ' || relation::regclass, condition, NULL
    FROM pg_extension, unnest(extconfig, extcondition) AS config (relation, condition)
    WHERE extname = 'ree')
SELECT regexp_replace(concat_ws(' | ', name, definition, comment), '\s+', ' ', 'g')
FROM lines WHERE name !~ 'pg_toast' ORDER BY 1;

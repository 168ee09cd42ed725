-- Every object of the extension has a comment. This lists those that lack one.
WITH members AS (
    SELECT classid, objid FROM pg_depend
    WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'ree')
), objects AS (
    -- A table's row type and a type's array type go with their owners.
    SELECT * FROM members m
    WHERE NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (m.classid, m.objid, 'i'))
    UNION SELECT tableoid, oid FROM pg_extension WHERE extname = 'ree'
    UNION SELECT tableoid, oid FROM pg_trigger
    WHERE NOT tgisinternal AND ('pg_class'::regclass, tgrelid) IN (TABLE members)
    UNION SELECT tableoid, oid FROM pg_policy WHERE ('pg_class'::regclass, polrelid) IN (TABLE members)
    UNION SELECT 'pg_class'::regclass, indexrelid FROM pg_index
    WHERE ('pg_class'::regclass, indrelid) IN (TABLE members)
      AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
)
SELECT count(*) > 50 AS found_objects,
       array_agg(pg_describe_object(classid, objid, 0) ORDER BY objid)
           FILTER (WHERE obj_description(objid, classid::regclass::name) IS NULL) AS without_comment
FROM objects;

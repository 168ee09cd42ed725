
-- Removes the backup objects of 0.1.0, and converts its catalog rows to identities.

ALTER EXTENSION ree DROP TABLE ree_backup;
DROP FUNCTION ree_backup_rows, ree_backup_entry;
DROP TABLE ree_backup;
DROP FUNCTION ree_store.restore;

-- It now runs queries of its own.
ALTER FUNCTION ree_store.may_read PARALLEL UNSAFE;

-- Under a publication, an UPDATE needs a replica identity.
ALTER TABLE ree_store.exceptions REPLICA IDENTITY FULL;

DO $$
DECLARE
    sequence text;
    store regclass;
    renamed record;
    stores CONSTANT regclass[] := '{ree_store.runs,ree_store.rules,ree_store.changes,
                                    ree_store.pruning_models,ree_store.models,ree_store.repairs}';
BEGIN
    -- Leaving the extension is the only way to remove a sequence from its dumped tables.
    FOREACH sequence IN ARRAY '{ree_run_ids,ree_rule_ids,ree_repair_ids}'::text[] LOOP
        EXECUTE 'ALTER EXTENSION ree DROP SEQUENCE ' || sequence;
        EXECUTE 'ALTER EXTENSION ree ADD SEQUENCE ' || sequence;
    END LOOP;

    -- A renamed role regains its rows, unless it has since saved a set of the same name.
    FOR renamed IN
        SELECT DISTINCT owner, r.oid::text AS stamp, rolname
        FROM (SELECT owner, reads FROM ree_store.runs UNION ALL SELECT owner, reads FROM ree_store.rules UNION ALL
              SELECT owner, reads FROM ree_store.models UNION ALL SELECT owner, reads FROM ree_store.repairs) AS saved
        JOIN pg_catalog.pg_roles r ON r.oid::text = reads[pg_catalog.array_length(reads, 1)][5] AND rolname <> owner
    LOOP
        BEGIN
            FOREACH store IN ARRAY stores LOOP
                EXECUTE 'UPDATE ' || store::text || ' SET owner = $3 WHERE owner = $1 AND $2 = ANY (reads)'
                USING renamed.owner, renamed.stamp, renamed.rolname;
            END LOOP;
        EXCEPTION WHEN unique_violation THEN
            RAISE WARNING 'the rule sets of role "%" stay under its former name "%"', renamed.rolname, renamed.owner;
        END;
    END LOOP;

    FOREACH store IN ARRAY stores || 'ree_store.exceptions'::regclass LOOP
        EXECUTE 'WITH converted AS MATERIALIZED (SELECT reads, ree_store.convert_reads(reads) AS new_reads
                                                 FROM ' || store::text || ' GROUP BY reads)
                 UPDATE ' || store::text || ' t SET reads = new_reads FROM converted WHERE t.reads = converted.reads';
    END LOOP;
    PERFORM ree_store.update_table_identities(ARRAY(SELECT table_oid FROM ree_store.table_identities));
END $$;

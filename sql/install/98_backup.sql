
-- Backups of the tables in ree_store.
--
-- pg_dump would fail on those tables for every role but a superuser. It reads the empty tables of
-- ree_dump instead, whose dump condition appends the rows that the dumping role may see, as JSON.
-- On restore, a trigger inserts them into ree_store. The schema is separate so that a dump of the
-- user's schemas alone restores without the extension.
--
-- A new table or column needs no change here. A row is dumped if its column `reads` permits it. A
-- table with `rule_id` and no `owner` holds parts of rules, which are dumped with their rule. Any
-- other table is dumped only for a role that may read all data. Missing columns restore as defaults.

CREATE SCHEMA ree_dump;
COMMENT ON SCHEMA ree_dump IS 'carries the catalog of extension ree through pg_dump and pg_restore';
CREATE TABLE ree_dump.catalog (store name, entries json, CONSTRAINT is_empty CHECK (false));
COMMENT ON TABLE ree_dump.catalog IS 'always empty: its dump holds the catalog without the repair log';
CREATE TABLE ree_dump.repairs (store name, entries json, CONSTRAINT is_empty CHECK (false));
COMMENT ON TABLE ree_dump.repairs IS 'always empty: its dump holds the repair log';
CREATE TABLE ree_backup (store name, entries json, CONSTRAINT is_empty CHECK (false));
COMMENT ON TABLE ree_backup IS 'always empty: receives the catalog from a dump of release 0.1.0';
GRANT USAGE ON SCHEMA ree_dump TO PUBLIC;
GRANT SELECT, INSERT ON ree_dump.catalog, ree_dump.repairs, ree_backup TO PUBLIC;

CREATE FUNCTION ree_store.get_sequence(id_column text) RETURNS regclass LANGUAGE sql STABLE
RETURN CASE id_column WHEN 'rule_id' THEN 'ree_rule_ids'::regclass WHEN 'run_id' THEN 'ree_run_ids'::regclass
                      WHEN 'repair_id' THEN 'ree_repair_ids'::regclass END;
COMMENT ON FUNCTION ree_store.get_sequence IS 'the sequence of an id column';

CREATE FUNCTION ree_dump.read_entries(is_repair_log boolean) RETURNS TABLE (store name, entries json)
LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET extra_float_digits = 1 SET jit = off AS $$
DECLARE
    -- SECURITY DEFINER changes current_user, and leaves these two as they are.
    reader CONSTANT name := coalesce(nullif(current_setting('role'), 'none'), session_user);
    batch_bytes CONSTANT int := 1024 * 1024;
    listed record;
    entry text;
    batch text[];
    byte_count bigint;
    is_incomplete boolean := false;
BEGIN
    RETURN QUERY
    SELECT 'sequences'::name, json_object_agg(id, pg_sequence_last_value(ree_store.get_sequence(id)))
    FROM unnest(CASE WHEN is_repair_log THEN '{repair_id}' ELSE '{rule_id,run_id}' END::text[]) AS id;

    FOR listed IN SELECT * FROM ree_store.list_tables() t WHERE (t.store = 'repairs') = is_repair_log LOOP
        store := listed.store;
        batch := '{}';
        byte_count := 0;
        FOR entry IN EXECUTE format('SELECT CASE WHEN %s THEN to_json(t.*)::text END FROM %s AS t',
            CASE WHEN store IN ('role_identities', 'table_identities') THEN 'true'
                 WHEN store = 'model_data' THEN
                     'name IN (SELECT name FROM ree_store.models WHERE ree_store.may_read($1, owner, reads))'
                 WHEN listed.is_rule_part THEN concat(
                     'rule_id IN (SELECT rule_id FROM ree_store.rules WHERE ree_store.may_read($1, owner, reads)',
                     -- Fingerprints cover the primary key, which other readers may have no privilege on.
                     CASE WHEN store = 'baselines' THEN
                         ' AND (ree_store.get_owner_name(owner) = $1 OR (SELECT ree_store.may_read_all($1)))' END, ')',
                     CASE WHEN 'reads' = ANY (listed.columns) THEN ' AND ree_store.may_read($1, $1, reads)' END)
                 WHEN listed.columns @> '{owner,reads}' THEN 'ree_store.may_read($1, owner, reads)'
                 ELSE '(SELECT ree_store.may_read_all($1))' END,
            CASE store
                WHEN 'role_identities' THEN
                    '(SELECT role_id, owner_key, r.oid AS role_oid, coalesce(rolname, role_name) AS role_name
                      FROM ree_store.role_identities LEFT JOIN pg_roles r ON r.oid = role_oid)'
                WHEN 'table_identities' THEN '(SELECT f.* FROM ree_store.table_identities i, ree_store.follow_table(i) f)'
                ELSE format('ree_store.%I', store) END) USING reader
        LOOP
            is_incomplete := is_incomplete OR entry IS NULL;
            CONTINUE WHEN entry IS NULL;
            batch := batch || entry;
            byte_count := byte_count + octet_length(entry);
            CONTINUE WHEN byte_count < batch_bytes;
            entries := '[' || array_to_string(batch, ',') || ']';
            RETURN NEXT;
            batch := '{}';
            byte_count := 0;
        END LOOP;
        CONTINUE WHEN byte_count = 0;
        entries := '[' || array_to_string(batch, ',') || ']';
        RETURN NEXT;
    END LOOP;
    IF is_incomplete THEN
        RAISE WARNING 'the dump omits the part of the % that role "%" may not see',
                      CASE WHEN is_repair_log THEN 'ree repair log' ELSE 'ree catalog' END, reader
        USING HINT = 'Dump as a superuser, or as a member of pg_read_all_data with BYPASSRLS.';
    END IF;
END $$;
COMMENT ON FUNCTION ree_dump.read_entries IS 'the catalog rows that the session''s role may see, in batches';

CREATE FUNCTION ree_store.advance_sequence(id_column text, id bigint) RETURNS bigint LANGUAGE sql
RETURN (SELECT setval(sequence, id) FROM ree_store.get_sequence(id_column) AS sequence
        WHERE id > coalesce(pg_sequence_last_value(sequence), 0));
COMMENT ON FUNCTION ree_store.advance_sequence IS 'raise the sequence of an id column to at least id';

-- A restore into a catalog that has rows adds an offset to the restored ids, so they cannot collide.
-- The session keeps the offset for the batches that follow.
CREATE FUNCTION ree_store.get_id_offset(id_column text, is_first_batch boolean) RETURNS bigint
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    setting CONSTANT text := 'ree_dump.' || id_column || '_offset';
    last_id bigint;
BEGIN
    IF is_first_batch OR coalesce(current_setting(setting, true), '') = '' THEN
        last_id := CASE id_column WHEN 'repair_id' THEN (SELECT max(repair_id) FROM ree_store.repairs)
                                  WHEN 'rule_id' THEN greatest((SELECT max(rule_id) FROM ree_store.rules),
                                                               (SELECT max(rule_id) FROM ree_store.changes)) END;
        PERFORM set_config(setting, CASE WHEN last_id IS NULL THEN 0 ELSE
            greatest(last_id, pg_sequence_last_value(ree_store.get_sequence(id_column))) END::text, false);
    END IF;
    RETURN current_setting(setting);
END $$;
COMMENT ON FUNCTION ree_store.get_id_offset IS 'the number that this restore adds to an id column';

-- A row that the catalog has already is kept, and the dump's version of it is skipped with its parts.
CREATE FUNCTION ree_store.restore_rows(store name, entries json, is_old_format boolean) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET jit = off AS $$
DECLARE
    listed record;
    id_column CONSTANT text := CASE store WHEN 'repairs' THEN 'repair_id' ELSE 'rule_id' END;
    id_offset CONSTANT bigint := ree_store.get_id_offset(id_column, false);
    names text;
    expressions text;
    part name;
BEGIN
    SELECT * INTO STRICT listed FROM ree_store.list_tables() t WHERE t.store = restore_rows.store;
    SELECT string_agg(quote_ident(key), ', '),
           string_agg(CASE WHEN key = id_column THEN format('%I + $2', key)
                           WHEN key = 'reads' AND is_old_format THEN 'ree_store.convert_reads(reads)'
                           ELSE quote_ident(key) END, ', ')
    INTO names, expressions FROM json_object_keys(entries -> 0) AS key WHERE key = ANY (listed.columns);
    IF store = 'rules' AND is_old_format THEN
        names := names || ', has_tolerance';
        expressions := expressions || ', status = ''accepted'' OR tolerance > 0';
    END IF;
    EXECUTE format(
        'INSERT INTO ree_store.%1$I (%2$s) SELECT %3$s FROM json_populate_recordset(NULL::ree_store.%1$I, $1) AS e
         WHERE %4$s ON CONFLICT DO NOTHING', store, names, expressions,
        CASE WHEN store = 'changes' THEN '$2 = 0'
             WHEN store = 'model_data' THEN 'name NOT IN (SELECT name FROM ree_store.models)'
             WHEN store = 'repairs' THEN
                 '$2 = 0 OR (repaired_at, ordinal, source, column_name, row_key) NOT IN (
                      SELECT repaired_at, ordinal, source, column_name, row_key FROM ree_store.repairs
                      WHERE repair_id <= $2)'
             WHEN listed.is_rule_part AND store > 'rules' THEN
                 'EXISTS (SELECT FROM ree_store.rules WHERE rule_id = e.rule_id + $2)'
             ELSE 'true' END) USING entries, id_offset;

    IF store = 'rules' AND id_offset > 0 THEN
        FOR part IN SELECT t.store FROM ree_store.list_tables() t WHERE is_rule_part LOOP
            EXECUTE format('DELETE FROM ree_store.%I WHERE rule_id IN (
                                SELECT (entry ->> ''rule_id'')::bigint + $2 FROM json_array_elements($1) AS entry
                                EXCEPT SELECT rule_id FROM ree_store.rules)', part) USING entries, id_offset;
        END LOOP;
    END IF;
END $$;
COMMENT ON FUNCTION ree_store.restore_rows IS 'insert one batch of a dump into a table of the catalog';

CREATE FUNCTION ree_store.restore() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    -- Stronger roles run stored rules and undo logged repairs, so other roles may not write them.
    IF NOT (SELECT rolsuper FROM pg_roles WHERE rolname = current_user) THEN
        IF NEW.store IN ('rules', 'models', 'repairs') THEN
            RAISE WARNING 'skipping ree_% in the dump: only a superuser can restore them', NEW.store
            USING HINT = 'Run pg_restore --data-only --schema=ree_dump as a superuser.';
        END IF;
    ELSIF NEW.store = 'sequences' THEN
        PERFORM ree_store.advance_sequence(key, ree_store.get_id_offset(key, true) + value::bigint)
        FROM json_each_text(NEW.entries);
    ELSIF NEW.store = 'role_identities' THEN
        INSERT INTO ree_store.role_identities
        SELECT role_id, owner_key, r.oid, role_name
        FROM json_populate_recordset(NULL::ree_store.role_identities, NEW.entries)
        LEFT JOIN pg_roles r ON rolname = role_name AND role_oid IS NOT NULL
        ON CONFLICT DO NOTHING;
    ELSIF NEW.store = 'table_identities' THEN
        -- The same restore may have dropped and created the table, as --clean does.
        INSERT INTO ree_store.table_identities AS t
        SELECT bound.* FROM json_populate_recordset(NULL::ree_store.table_identities, NEW.entries) AS entry,
                            ree_store.bind_table_identity(entry) AS bound
        ON CONFLICT (table_id, is_original) DO UPDATE
        SET (table_oid, table_name, column_numbers, column_names)
          = (excluded.table_oid, excluded.table_name, excluded.column_numbers, excluded.column_names)
        WHERE t.table_oid IS NULL;
        PERFORM ree_store.update_table_identities(ARRAY(
            SELECT to_regclass(entry ->> 'table_name') FROM json_array_elements(NEW.entries) AS entry));
    ELSE
        PERFORM ree_store.restore_rows(NEW.store, NEW.entries, TG_TABLE_NAME = 'ree_backup');
    END IF;
    RETURN NULL;
END $$;
COMMENT ON FUNCTION ree_store.restore IS 'insert a row of a dump into the catalog';

DO $$
DECLARE
    target regclass;
BEGIN
    FOREACH target IN ARRAY '{ree_dump.catalog,ree_dump.repairs,ree_backup}'::regclass[] LOOP
        EXECUTE replace($sql$
            CREATE TRIGGER restore BEFORE INSERT ON :target FOR EACH ROW EXECUTE FUNCTION ree_store.restore();
            COMMENT ON TRIGGER restore ON :target IS 'inserts the rows of a dump into the catalog';
            ALTER TABLE :target ENABLE ALWAYS TRIGGER restore$sql$, ':target', target::text);
    END LOOP;
END $$;

CREATE FUNCTION ree_store.enable_restore_triggers() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    target regclass;
BEGIN
    FOR target IN
        SELECT tgrelid FROM pg_trigger
        WHERE tgrelid = ANY (ARRAY(SELECT objid FROM pg_event_trigger_ddl_commands()))
          AND tgname = 'restore' AND tgenabled <> 'A' AND tgfoid = to_regproc('ree_store.restore')
    LOOP
        EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER restore', target);
    END LOOP;
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'ree could not enable its restore triggers: %', SQLERRM;
END $$;
COMMENT ON FUNCTION ree_store.enable_restore_triggers IS 'revert pg_restore --disable-triggers on the dump tables';

SELECT pg_catalog.pg_extension_config_dump('ree_dump.catalog', 'UNION ALL SELECT * FROM ree_dump.read_entries(false)');
SELECT pg_catalog.pg_extension_config_dump('ree_dump.repairs', 'UNION ALL SELECT * FROM ree_dump.read_entries(true)');


-- Stable identities of the roles and tables that catalog rows refer to. A catalog row keeps the
-- names that were current when it was saved, and its column `reads` maps them to these identities.
-- OIDs are valid in this database only: a restore and a subscriber derive them from the names.

CREATE TABLE ree_store.role_identities (
    role_id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    owner_key name NOT NULL,  -- the value of `owner` in the rows of this role
    role_oid oid,
    role_name name NOT NULL
);
COMMENT ON TABLE ree_store.role_identities IS 'the roles that own catalog rows or their tables';
CREATE INDEX role_identities_by_key ON ree_store.role_identities (owner_key);
COMMENT ON INDEX ree_store.role_identities_by_key IS 'finds the role of an owner key';
CREATE INDEX role_identities_by_oid ON ree_store.role_identities (role_oid);
COMMENT ON INDEX ree_store.role_identities_by_oid IS 'finds the owner key of a role';

-- A table_id has two rows. The original row follows one physical table until it is dropped, and is
-- the target of ree_undo. The other row passes to a table that replaces it, and is the target of rules.
CREATE TABLE ree_store.table_identities (
    table_id uuid NOT NULL,
    is_original boolean NOT NULL,
    table_oid oid,  -- NULL once the table is dropped
    table_name text NOT NULL,
    column_numbers int2[] NOT NULL,  -- 0 for a dropped column
    column_names text[] NOT NULL,
    owner_id uuid,
    is_restricted boolean NOT NULL DEFAULT true,  -- whether roles may see different rows
    -- Earlier names, latest first. They are recent until the extension saves under the current one.
    recent_names text[] NOT NULL DEFAULT '{}',
    former_names text[] NOT NULL DEFAULT '{}',
    PRIMARY KEY (table_id, is_original)
);
COMMENT ON TABLE ree_store.table_identities IS 'the tables that catalog rows refer to';
CREATE INDEX table_identities_by_oid ON ree_store.table_identities (table_oid);
COMMENT ON INDEX ree_store.table_identities_by_oid IS 'finds the identities of a table';

CREATE FUNCTION ree_store.list_tables(OUT store name, OUT columns name[], OUT is_rule_part boolean)
RETURNS SETOF record LANGUAGE sql STABLE BEGIN ATOMIC
    SELECT relname, array_agg(attname), bool_or(attname = 'rule_id') AND NOT bool_or(attname = 'owner')
    FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
    WHERE relnamespace = 'ree_store'::regnamespace AND relkind = 'r' AND attnum > 0 AND NOT attisdropped
    GROUP BY relname ORDER BY relname;
END;
COMMENT ON FUNCTION ree_store.list_tables IS 'the tables of the catalog, in the order of a dump';

CREATE FUNCTION ree_store.get_owner_key(role_oid oid) RETURNS name
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ree_get_owner_key';
COMMENT ON FUNCTION ree_store.get_owner_key IS 'the value of column owner in the rows of a role';

CREATE FUNCTION ree_store.get_qualified_name(relation oid) RETURNS text
LANGUAGE sql STABLE SET quote_all_identifiers = off
RETURN (SELECT format('%I.%I', nspname, relname)
        FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.oid = relation);
COMMENT ON FUNCTION ree_store.get_qualified_name IS 'schema and name of a table, or NULL if it is dropped';

CREATE FUNCTION ree_store.get_column_numbers(relation oid, names text[]) RETURNS int2[]
LANGUAGE sql STABLE
RETURN ARRAY(SELECT coalesce((SELECT attnum FROM pg_attribute WHERE attrelid = relation
                              AND attname = name::name AND attnum > 0), 0::int2)
             FROM unnest(names) WITH ORDINALITY AS listed (name, ordinal) ORDER BY ordinal);
COMMENT ON FUNCTION ree_store.get_column_numbers IS 'the attnum of each column, or 0 if it does not exist';

CREATE FUNCTION ree_store.register_role(target oid) RETURNS uuid
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    id uuid := (SELECT role_id FROM ree_store.role_identities WHERE role_oid = target LIMIT 1);
BEGIN
    IF id IS NULL THEN
        -- No unique constraint on role_oid: it would make concurrent first calls wait for each other.
        INSERT INTO ree_store.role_identities (owner_key, role_oid, role_name)
        VALUES (ree_store.get_owner_key(target), target, pg_get_userbyid(target))
        RETURNING role_id INTO id;
    END IF;
    RETURN id;
END $$;
COMMENT ON FUNCTION ree_store.register_role IS 'the role_id of a role, created on first use';

-- The state transition of a table identity. A successor must belong to a role that has the
-- privileges of the previous owner, so that creating a table of the right name grants nothing.
CREATE FUNCTION ree_store.follow_table(entry ree_store.table_identities)
RETURNS ree_store.table_identities LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    current_name CONSTANT text := ree_store.get_qualified_name(entry.table_oid);
    successor oid;
    previous_owner CONSTANT oid := coalesce(
        (SELECT relowner FROM pg_class WHERE oid = entry.table_oid),
        (SELECT role_oid FROM ree_store.role_identities WHERE role_id = entry.owner_id));
BEGIN
    IF current_name IS NULL THEN
        entry.table_oid := NULL;
    ELSE
        -- A return to a recent name cancels the renames since then.
        entry.recent_names := entry.table_name || entry.recent_names;
        entry.recent_names := entry.recent_names[coalesce(array_position(entry.recent_names, current_name), 0) + 1:];
        entry.table_name := current_name;
        SELECT coalesce(array_agg(coalesce(attname::text, name) ORDER BY ordinal), '{}'),
               coalesce(array_agg(coalesce(attnum, 0) ORDER BY ordinal), '{}')
        INTO entry.column_names, entry.column_numbers
        FROM unnest(entry.column_names, entry.column_numbers) WITH ORDINALITY AS c (name, number, ordinal)
        LEFT JOIN LATERAL (
            SELECT attname, attnum FROM pg_attribute
            WHERE attrelid = entry.table_oid AND attnum > 0 AND NOT attisdropped
              AND (attnum = number OR NOT entry.is_original AND attname = name::name)
            ORDER BY attnum = number DESC LIMIT 1) AS live ON true;
    END IF;

    IF NOT entry.is_original THEN
        -- While the table exists, only a table with all its columns under a recent name replaces it.
        SELECT c.oid INTO successor
        FROM unnest(CASE WHEN current_name IS NOT NULL THEN entry.recent_names
                         ELSE entry.table_name || entry.recent_names || entry.former_names END)
             WITH ORDINALITY AS candidate (name, ordinal),
             LATERAL (SELECT oid, relkind, relowner FROM pg_class WHERE oid = to_regclass(name) OFFSET 0) c
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND pg_has_role(c.relowner, previous_owner, 'USAGE')
          AND (current_name IS NULL OR NOT EXISTS (
               SELECT FROM unnest(entry.column_numbers, ree_store.get_column_numbers(c.oid, entry.column_names))
                           AS numbers (previous, next)
               WHERE previous <> 0 AND next = 0))
        ORDER BY ordinal LIMIT 1;
    END IF;
    IF successor IS NOT NULL THEN
        -- A table that was dropped under a confirmed name may be about to be created again.
        entry.recent_names := CASE WHEN current_name IS NULL AND entry.recent_names = '{}'
                                   THEN ARRAY[entry.table_name] ELSE '{}' END;
        entry.table_oid := successor;
        entry.table_name := ree_store.get_qualified_name(successor);
        entry.recent_names := array_remove(entry.recent_names, entry.table_name);
        entry.column_numbers := ree_store.get_column_numbers(successor, entry.column_names);
    END IF;

    IF entry.table_oid IS NOT NULL THEN
        SELECT coalesce((SELECT role_id FROM ree_store.role_identities WHERE role_oid = relowner
                         ORDER BY role_id LIMIT 1), entry.owner_id),
               relrowsecurity OR relkind IN ('v', 'f') OR relpersistence = 't'
        INTO entry.owner_id, entry.is_restricted FROM pg_class WHERE oid = entry.table_oid;
    END IF;
    RETURN entry;
END $$;
COMMENT ON FUNCTION ree_store.follow_table IS 'a table identity, updated from the system catalogs';

-- SKIP LOCKED keeps DDL from waiting for a transaction of the extension, and so from a deadlock.
CREATE FUNCTION ree_store.update_table_identities(relations oid[]) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    names CONSTANT text[] := ARRAY(SELECT ree_store.get_qualified_name(unnest(relations)));
    entry ree_store.table_identities;
BEGIN
    PERFORM ree_store.register_role(relowner) FROM pg_class c
    WHERE oid = ANY (relations) AND EXISTS (SELECT FROM ree_store.table_identities WHERE table_oid = c.oid);
    FOR entry IN
        SELECT * FROM ree_store.table_identities t
        WHERE CASE WHEN table_oid = ANY (relations)
                        OR NOT is_original AND names && (table_name || recent_names || former_names)
                   THEN ree_store.follow_table(t) <> t END
        FOR UPDATE SKIP LOCKED
    LOOP
        UPDATE ree_store.table_identities
        SET (table_oid, table_name, column_numbers, column_names, owner_id, is_restricted, recent_names)
          = (SELECT table_oid, table_name, column_numbers, column_names, owner_id, is_restricted, recent_names
             FROM ree_store.follow_table(entry))
        WHERE (table_id, is_original) = (entry.table_id, entry.is_original);
    END LOOP;
END $$;
COMMENT ON FUNCTION ree_store.update_table_identities IS 'record renames, drops and replacements of these tables';

CREATE FUNCTION ree_store.confirm_table_name(relation oid) RETURNS void
LANGUAGE sql BEGIN ATOMIC
    UPDATE ree_store.table_identities SET recent_names = '{}', former_names = recent_names || former_names
    WHERE (table_id, is_original) IN (SELECT table_id, is_original FROM ree_store.table_identities
                                      WHERE table_oid = relation AND recent_names <> '{}'
                                      FOR UPDATE SKIP LOCKED);
END;
COMMENT ON FUNCTION ree_store.confirm_table_name IS 'keep rules on a renamed table if its old name is reused';

-- Each rebuild of a table leaves an identity behind, which every later DDL command on it would update.
CREATE FUNCTION ree_store.delete_unused_identities(relation oid) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    min_count CONSTANT int := 8;  -- amortizes the scan of the catalog
    ids text[] := ARRAY(
        SELECT table_id::text FROM ree_store.table_identities successor
        JOIN ree_store.table_identities original USING (table_id)
        WHERE successor.table_oid = relation AND original.is_original AND original.table_oid IS NULL);
    store name;
BEGIN
    IF cardinality(ids) < min_count THEN
        RETURN;
    END IF;
    FOR store IN SELECT t.store FROM ree_store.list_tables() t WHERE 'reads' = ANY (columns) LOOP
        EXECUTE format('SELECT ARRAY(SELECT unnest($1) EXCEPT
                                     SELECT split_part(unnest(reads[:][5:5]), ''.'', 1) FROM ree_store.%I)', store)
        INTO ids USING ids;
    END LOOP;
    DELETE FROM ree_store.table_identities
    WHERE (table_id, is_original) IN (SELECT table_id, is_original FROM ree_store.table_identities
                                      WHERE table_id = ANY (ids::uuid[]) FOR UPDATE SKIP LOCKED);
END $$;
COMMENT ON FUNCTION ree_store.delete_unused_identities IS 'delete the identities of replaced tables that no row refers to';

CREATE FUNCTION ree_store.create_table_identity(relation oid) RETURNS uuid
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    id CONSTANT uuid := gen_random_uuid();
    names CONSTANT text[] := ARRAY(SELECT attname::text FROM pg_attribute
                                   WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped ORDER BY attnum);
BEGIN
    PERFORM ree_store.register_role(relowner) FROM pg_class WHERE oid = relation;
    INSERT INTO ree_store.table_identities
    SELECT entry.*
    FROM unnest('{true,false}'::boolean[]) AS kinds (original), ree_store.follow_table(ROW(
             id, original, relation, ree_store.get_qualified_name(relation),
             ree_store.get_column_numbers(relation, names), names, NULL, true, '{}',
             coalesce((SELECT former_names FROM ree_store.table_identities WHERE table_oid = relation
                       ORDER BY cardinality(former_names) DESC LIMIT 1), '{}'))) AS entry
    WHERE original OR (SELECT relpersistence <> 't' FROM pg_class WHERE oid = relation);
    PERFORM ree_store.delete_unused_identities(relation);
    RETURN id;
END $$;
COMMENT ON FUNCTION ree_store.create_table_identity IS 'a new table_id for the current columns of a table';

CREATE FUNCTION ree_store.bind_table_identity(entry ree_store.table_identities)
RETURNS ree_store.table_identities LANGUAGE plpgsql STABLE SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    entry.table_oid := CASE WHEN entry.table_oid IS NOT NULL THEN to_regclass(entry.table_name) END;
    entry.column_numbers := ARRAY(
        SELECT CASE remote WHEN 0 THEN 0 ELSE local END
        FROM unnest(entry.column_numbers, ree_store.get_column_numbers(entry.table_oid, entry.column_names))
             AS numbers (remote, local));
    RETURN entry;
END $$;
COMMENT ON FUNCTION ree_store.bind_table_identity IS 'a table identity of another database, with local OIDs';

CREATE FUNCTION ree_store.bind_replicated_identity() RETURNS trigger
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    was_bound boolean;
BEGIN
    IF TG_TABLE_NAME = 'role_identities' THEN
        NEW.role_oid := coalesce(OLD.role_oid, (SELECT oid FROM pg_roles
                                                WHERE rolname = NEW.role_name AND NEW.role_oid IS NOT NULL));
        RETURN NEW;
    END IF;
    was_bound := NEW.table_oid IS NOT NULL;
    NEW := ree_store.bind_table_identity(NEW);
    -- DDL is not replicated, so a rename may reach this database after the row that records it.
    IF was_bound AND OLD.table_oid IS NOT NULL AND NEW.table_oid IS NULL OR NEW.table_oid = OLD.table_oid THEN
        NEW.table_oid := OLD.table_oid;
        NEW.column_numbers := OLD.column_numbers;
    END IF;
    RETURN NEW;
END $$;
COMMENT ON FUNCTION ree_store.bind_replicated_identity IS 'replace the OIDs of a publisher with local ones';

CREATE TRIGGER bind BEFORE INSERT OR UPDATE ON ree_store.role_identities
FOR EACH ROW EXECUTE FUNCTION ree_store.bind_replicated_identity();
COMMENT ON TRIGGER bind ON ree_store.role_identities IS 'replaces the OIDs of a publisher with local ones';
ALTER TABLE ree_store.role_identities ENABLE REPLICA TRIGGER bind;
CREATE TRIGGER bind BEFORE INSERT OR UPDATE ON ree_store.table_identities
FOR EACH ROW EXECUTE FUNCTION ree_store.bind_replicated_identity();
COMMENT ON TRIGGER bind ON ree_store.table_identities IS 'replaces the OIDs of a publisher with local ones';
ALTER TABLE ree_store.table_identities ENABLE REPLICA TRIGGER bind;

-- Column `reads` of release 0.1.0 stamps names with OIDs, and its dumps with 'same' or 'gone'.
CREATE FUNCTION ree_store.convert_reads(reads text[]) RETURNS text[]
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    named oid;
    target oid;
    number int2;
    entry ree_store.table_identities;
    is_original_dropped boolean;
BEGIN
    FOR i IN 1 .. coalesce(array_length(reads, 1), 0) LOOP
        CONTINUE WHEN reads[i][5] = 'gone';
        IF reads[i][1] = '' THEN
            SELECT oid INTO target FROM pg_roles
            WHERE CASE reads[i][5] WHEN 'same' THEN rolname = reads[i][3] ELSE oid::text = reads[i][5] END;
            reads[i][5] := CASE WHEN target IS NULL THEN 'gone' ELSE ree_store.register_role(target)::text END;
            CONTINUE;
        END IF;
        named := to_regclass(format('%I.%I', reads[i][1], reads[i][2]));
        target := CASE reads[i][5] WHEN 'same' THEN named ELSE split_part(reads[i][5], '.', 1)::oid END;
        is_original_dropped := ree_store.get_qualified_name(target) IS NULL;
        IF is_original_dropped THEN
            SELECT oid INTO target FROM pg_class WHERE oid = named AND pg_get_userbyid(relowner) = reads[i][3];
        END IF;
        number := CASE WHEN reads[i][5] = 'same' OR is_original_dropped
                       THEN (ree_store.get_column_numbers(target, ARRAY[reads[i][4]]))[1]
                       ELSE split_part(reads[i][5], '.', 2)::int2 END;
        reads[i][5] := 'gone';
        CONTINUE WHEN target IS NULL;

        SELECT t.* INTO entry FROM ree_store.table_identities t
        WHERE table_oid = target AND NOT is_original AND (number = 0 OR number = ANY (column_numbers))
          AND is_original_dropped <> EXISTS (SELECT FROM ree_store.table_identities
                                             WHERE table_id = t.table_id AND is_original AND table_oid = target);
        IF NOT FOUND THEN
            entry.table_id := ree_store.create_table_identity(target);
            DELETE FROM ree_store.table_identities WHERE table_id = entry.table_id AND is_original AND is_original_dropped;
            SELECT * INTO entry FROM ree_store.table_identities WHERE table_id = entry.table_id LIMIT 1;
        END IF;
        IF named IS DISTINCT FROM target THEN
            UPDATE ree_store.table_identities SET recent_names = ARRAY[format('%I.%I', reads[i][1], reads[i][2])]
            WHERE table_id = entry.table_id AND NOT is_original;
        END IF;
        reads[i][5] := coalesce(entry.table_id || '.' || CASE reads[i][4] WHEN '' THEN 0
                                ELSE array_position(entry.column_numbers, number) END, 'gone');
    END LOOP;
    RETURN reads;
END $$;
COMMENT ON FUNCTION ree_store.convert_reads IS 'column reads of release 0.1.0 in the current form';

-- It calls no C function unless a role is new, and traps every error: DDL must not fail because of it.
CREATE FUNCTION ree_store.track_tables() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM ree_store.table_identities) THEN
        RETURN;
    ELSIF TG_EVENT = 'sql_drop' THEN
        PERFORM ree_store.update_table_identities(array_agg(objid))
        FROM pg_event_trigger_dropped_objects() WHERE classid = 'pg_class'::regclass HAVING count(*) > 0;
    ELSE
        PERFORM ree_store.update_table_identities(ARRAY(
            SELECT objid FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_class'::regclass
            UNION
            SELECT unnest(ARRAY(SELECT oid FROM pg_class WHERE relnamespace = objid AND relkind <> 'i'))
            FROM pg_event_trigger_ddl_commands() WHERE classid = 'pg_namespace'::regclass));
    END IF;
EXCEPTION WHEN OTHERS THEN
    RAISE LOG 'ree could not update its table identities: %', SQLERRM;
END $$;
COMMENT ON FUNCTION ree_store.track_tables IS 'update the identities of the tables that a DDL command changed';


-- Translates the names in a catalog row into the current ones, through the row's column `reads`.
-- A NULL table_name stands for any table. With `original`, a table that has been replaced but still
-- exists is preferred to its replacement.

CREATE FUNCTION ree_store.get_owner_name(owner_key name) RETURNS name
LANGUAGE c STABLE STRICT PARALLEL SAFE COST 100 AS 'MODULE_PATHNAME', 'ree_get_owner_name';
COMMENT ON FUNCTION ree_store.get_owner_name IS 'the current name of the owner of a row';

CREATE FUNCTION ree_store.get_table_name(reads text[], table_name text, original boolean DEFAULT false)
RETURNS text LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 500 AS 'MODULE_PATHNAME', 'ree_get_table_name';
COMMENT ON FUNCTION ree_store.get_table_name IS 'the current name of a table';

CREATE FUNCTION ree_store.get_table_names(reads text[], table_names text[]) RETURNS text[]
LANGUAGE sql STABLE STRICT
RETURN ARRAY(SELECT ree_store.get_table_name(reads, unnest(table_names)));
COMMENT ON FUNCTION ree_store.get_table_names IS 'the current names of tables';

CREATE FUNCTION ree_store.get_column_name(reads text[], table_name text, column_name text,
                                          original boolean DEFAULT false)
RETURNS text LANGUAGE c STABLE PARALLEL RESTRICTED COST 500 AS 'MODULE_PATHNAME', 'ree_get_column_name';
COMMENT ON FUNCTION ree_store.get_column_name IS 'the current name of a column';

CREATE FUNCTION ree_store.get_column_names(reads text[], table_name text, column_names text[])
RETURNS text[] LANGUAGE sql STABLE
RETURN ARRAY(SELECT ree_store.get_column_name(reads, table_name, unnest(column_names)));
COMMENT ON FUNCTION ree_store.get_column_names IS 'the current names of columns of one table';

CREATE FUNCTION ree_store.rename_keys(reads text[], object jsonb, original boolean DEFAULT false)
RETURNS jsonb LANGUAGE sql STABLE STRICT
RETURN (SELECT jsonb_object_agg(ree_store.get_column_name(reads, NULL, key, original), value)
        FROM jsonb_each(object));
COMMENT ON FUNCTION ree_store.rename_keys IS 'an object whose keys are columns, with their current names';

CREATE FUNCTION ree_store.get_rule_text(reads text[], tables text[], rule text) RETURNS text
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 500 AS 'MODULE_PATHNAME', 'ree_get_rule_text';
COMMENT ON FUNCTION ree_store.get_rule_text IS 'rule text with current names and qualified tables';

CREATE FUNCTION ree_store.get_argument_text(reads text[], source text, argument text) RETURNS text
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED COST 500 AS 'MODULE_PATHNAME', 'ree_get_argument_text';
COMMENT ON FUNCTION ree_store.get_argument_text IS 'a column name, predicate or join with current names';

CREATE FUNCTION ree_store.get_arguments(reads text[], source text, arguments jsonb) RETURNS jsonb
LANGUAGE sql STABLE STRICT
RETURN arguments || coalesce((
    SELECT jsonb_object_agg(key, CASE jsonb_typeof(value) WHEN 'array' THEN items ELSE items -> 0 END)
    FROM jsonb_each(arguments), to_jsonb(ARRAY(
             SELECT CASE WHEN key IN ('source', 'related') THEN ree_store.get_table_name(reads, item)
                         ELSE ree_store.get_argument_text(reads, source, item) END
             FROM jsonb_array_elements_text('[]' || value) AS item)) AS items
    WHERE key IN ('source', 'related', 'columns', 'exclude_columns', 'consequences', 'preconditions', 'joins')
), '{}');
COMMENT ON FUNCTION ree_store.get_arguments IS 'the arguments of a run with current names';

CREATE FUNCTION ree_store.may_read_all(reader name) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ree_may_read_all';
COMMENT ON FUNCTION ree_store.may_read_all IS 'whether a role may select every row of every table';

CREATE FUNCTION ree_store.is_same_tenant(reads text[]) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'ree_is_same_tenant';
COMMENT ON FUNCTION ree_store.is_same_tenant IS 'whether the settings that filtered the data are unchanged';

CREATE FUNCTION ree_store.resolve_ruleset(ruleset text) RETURNS text
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'ree_resolve_ruleset';
COMMENT ON FUNCTION ree_store.resolve_ruleset IS 'the stored name of the rule set that the caller means';

-- The sequences can fall behind their tables: logical replication does not copy them, and a dump
-- of release 0.1.0 resets them. OFFSET 0 keeps the planner from hashing a whole table for each id.
CREATE FUNCTION ree_store.next_rule_id() RETURNS bigint LANGUAGE sql
RETURN (WITH RECURSIVE ids (id) AS (
            SELECT nextval('ree_rule_ids')
            UNION ALL
            SELECT nextval('ree_rule_ids') FROM ids
            WHERE EXISTS (SELECT FROM ree_store.rules WHERE rule_id = id OFFSET 0)
               OR EXISTS (SELECT FROM ree_store.changes WHERE rule_id = id OFFSET 0))
        SELECT max(id) FROM ids);
COMMENT ON FUNCTION ree_store.next_rule_id IS 'the number of a new rule';
ALTER TABLE ree_store.rules ALTER rule_id SET DEFAULT ree_store.next_rule_id();

CREATE OR REPLACE FUNCTION ree_store.next_repair_id() RETURNS bigint LANGUAGE sql
RETURN (WITH RECURSIVE ids (id) AS (
            SELECT nextval('ree_repair_ids')
            UNION ALL
            SELECT nextval('ree_repair_ids') FROM ids
            WHERE EXISTS (SELECT FROM ree_store.repairs WHERE repair_id = id OFFSET 0))
        SELECT max(id) FROM ids);
COMMENT ON FUNCTION ree_store.next_repair_id IS 'the number of a new repair';

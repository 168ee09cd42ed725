
-- Entity resolution.

-- One mapping is split into parts. It holds hashes of the rows' keys.
CREATE TABLE ree_store.entity_mappings (
    owner name NOT NULL,
    mapping_id uuid NOT NULL,
    part int NOT NULL,
    source text NOT NULL,
    saved_at timestamptz NOT NULL DEFAULT statement_timestamp(),
    reads text[] NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (owner, mapping_id, part)
);
COMMENT ON TABLE ree_store.entity_mappings IS 'the rows of ree_entity_mappings';

CREATE VIEW ree_entity_mappings WITH (security_barrier) AS
SELECT ree_store.get_owner_name(owner) AS owner, ree_store.get_table_name(reads, source) AS source,
       mapping_id, part, saved_at, reads, data
FROM (TABLE ree_store.entity_mappings) AS m WHERE ree_store.may_read(current_user, m.owner, reads);
COMMENT ON VIEW ree_entity_mappings IS 'the stored entity ids of each role and table';
GRANT SELECT ON ree_entity_mappings TO PUBLIC;

CREATE FUNCTION ree_resolve(
    source regclass,
    other regclass DEFAULT NULL,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    known regclass DEFAULT NULL,
    one_to_one boolean DEFAULT NULL,
    ruleset text DEFAULT NULL)
RETURNS TABLE (left_key jsonb, right_key jsonb, score float8, entity_id bigint, rule text, rule_id bigint)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_resolve IS 'find the rows of one table, or of two, that are the same entity';

CREATE FUNCTION ree_entities(
    source regclass,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    known regclass DEFAULT NULL,
    ruleset text DEFAULT NULL,
    save boolean DEFAULT true)
RETURNS TABLE (row_key jsonb, entity_id bigint, representative_key jsonb, row_count bigint)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_entities IS 'map each row to an entity whose id stays the same in later calls';

CREATE FUNCTION ree_golden_records(
    source regclass,
    columns text[] DEFAULT NULL,
    exclude_columns text[] DEFAULT NULL,
    known regclass DEFAULT NULL,
    ruleset text DEFAULT NULL,
    save boolean DEFAULT true)
RETURNS TABLE (entity_id bigint, record jsonb, row_keys jsonb, row_count bigint)
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_golden_records IS 'one row for each entity, with the most probable value of each column';


-- Event triggers come after all other objects, so that they do not fire for this script.

CREATE EVENT TRIGGER ree_track_tables ON ddl_command_end
WHEN TAG IN ('CREATE TABLE', 'CREATE TABLE AS', 'SELECT INTO', 'ALTER TABLE', 'CREATE VIEW', 'ALTER VIEW',
             'CREATE MATERIALIZED VIEW', 'ALTER MATERIALIZED VIEW', 'CREATE FOREIGN TABLE',
             'ALTER FOREIGN TABLE', 'IMPORT FOREIGN SCHEMA', 'CREATE SCHEMA', 'ALTER SCHEMA')
EXECUTE FUNCTION ree_store.track_tables();
COMMENT ON EVENT TRIGGER ree_track_tables IS 'lets rules follow renamed and replaced tables';
ALTER EVENT TRIGGER ree_track_tables ENABLE ALWAYS;

CREATE EVENT TRIGGER ree_track_drops ON sql_drop EXECUTE FUNCTION ree_store.track_tables();
COMMENT ON EVENT TRIGGER ree_track_drops IS 'lets rules follow a table that is dropped and created again';
ALTER EVENT TRIGGER ree_track_drops ENABLE ALWAYS;

CREATE EVENT TRIGGER ree_enable_restore ON ddl_command_end WHEN TAG IN ('ALTER TABLE')
EXECUTE FUNCTION ree_store.enable_restore_triggers();
COMMENT ON EVENT TRIGGER ree_enable_restore IS 'lets pg_restore --disable-triggers restore the catalog';
ALTER EVENT TRIGGER ree_enable_restore ENABLE ALWAYS;

CREATE SCHEMA ree_store;
COMMENT ON SCHEMA ree_store IS 'private storage behind the catalog of extension ree';

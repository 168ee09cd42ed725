
-- The parameters ree.* are undefined in a session until it loads the library.

CREATE FUNCTION ree_settings() RETURNS TABLE (name text, setting text)
LANGUAGE c ROWS 3 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_settings IS 'the current values of the settings of ree';

-- ALTER ROLE ... SET on an undefined parameter needs this privilege. It grants nothing else, since
-- any role may set these parameters once they are defined. It is shared by all databases.
DO $$
DECLARE
    parameter text;
BEGIN
    FOREACH parameter IN ARRAY '{ree.threads,ree.max_memory,ree.check_history}'::pg_catalog.text[] LOOP
        IF NOT pg_catalog.has_parameter_privilege('public', parameter, 'SET') THEN
            EXECUTE pg_catalog.concat('GRANT SET ON PARAMETER ', parameter, ' TO PUBLIC');
        END IF;
    END LOOP;
END $$;

-- Models.

CREATE FUNCTION ree_create_model(
    name text,
    kind text,
    source regclass DEFAULT NULL,
    other regclass DEFAULT NULL,
    columns text[] DEFAULT NULL,
    other_columns text[] DEFAULT NULL,
    pairs regclass DEFAULT NULL,
    function text DEFAULT NULL,
    blocking text DEFAULT NULL,
    threshold float8 DEFAULT NULL,
    replace boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_create_model IS 'make a model for ree_match, and return how to call it';

CREATE FUNCTION ree_drop_model(name text) RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_drop_model IS 'remove a model that no saved rule uses';

CREATE FUNCTION ree_match(model text, a "any") RETURNS boolean
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_match(text, "any") IS 'whether a model is true of one value or ROW(...)';

CREATE FUNCTION ree_match(model text, a "any", b "any") RETURNS boolean
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_match(text, "any", "any") IS 'whether a model takes two values to match';

CREATE FUNCTION ree_match(model text, a "any", b "any", threshold float8) RETURNS boolean
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_match(text, "any", "any", float8) IS
    'whether a model''s score of two values reaches a threshold';

CREATE FUNCTION ree_match_score(model text, a "any", b "any") RETURNS float8
LANGUAGE c STABLE STRICT COST 1000 AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_match_score IS 'a model''s score of two values, from 0 to 1';


-- The functions that change saved rules.

CREATE FUNCTION ree_add_rule(rule text, ruleset text DEFAULT NULL, note text DEFAULT NULL,
                             tolerance float8 DEFAULT NULL)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_add_rule IS 'save a rule of your own as accepted, and return its id';

CREATE FUNCTION ree_accept(VARIADIC rule_ids bigint[])
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_accept IS 'keep rules as they are, and take their violations as known';

CREATE FUNCTION ree_reject(VARIADIC rule_ids bigint[])
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_reject IS 'keep rules out of checks and of later discoveries';

CREATE FUNCTION ree_delete_rule(VARIADIC rule_ids bigint[])
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_delete_rule IS 'delete rules, with their notes, exceptions and history';

CREATE FUNCTION ree_delete_ruleset(ruleset text)
RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_delete_ruleset IS 'delete a rule set, and return how many rules it had';

CREATE FUNCTION ree_annotate(rule_id bigint, note text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_annotate IS 'set the note of a rule, or remove it with NULL';

CREATE FUNCTION ree_set_tolerance(rule_id bigint, tolerance float8)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_set_tolerance IS 'set how many new offending rows a check lets pass';

CREATE FUNCTION ree_add_exception(rule_id bigint, matching jsonb, note text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_add_exception IS 'exempt the rows that have these values from a rule';

CREATE FUNCTION ree_delete_exception(rule_id bigint, matching jsonb)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION ree_delete_exception IS 'take an exception back';

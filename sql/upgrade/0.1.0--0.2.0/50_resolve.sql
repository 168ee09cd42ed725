
-- A result type cannot be altered. ree_resolve gains the argument ruleset and the column rule_id.
DROP FUNCTION ree_resolve;

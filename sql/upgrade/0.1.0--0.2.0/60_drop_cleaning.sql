-- A signature cannot be altered. ree_errors gains error_type, and ree_repair two arguments.
DROP FUNCTION ree_errors, ree_repair;


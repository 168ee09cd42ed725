-- An expression in a rule cannot run a user's code, or read anything but its columns.
CREATE SCHEMA allow_list;
SET search_path = allow_list, public;
CREATE EXTENSION citext SCHEMA allow_list;

-- Each call of a user's function advances this sequence, even if the transaction then fails.
CREATE SEQUENCE calls;
CREATE FUNCTION record_call(anyelement) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
AS $$ BEGIN RETURN nextval('allow_list.calls') > 0; END $$;
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TYPE size AS ENUM ('S', 'M');
CREATE DOMAIN checked AS int CHECK (record_call(VALUE));
CREATE TYPE holder AS (value checked);
CREATE FUNCTION mood_to_text(mood) RETURNS text IMMUTABLE LANGUAGE sql RETURN record_call($1)::text;
CREATE FUNCTION mood_to_int(mood) RETURNS int IMMUTABLE LANGUAGE sql RETURN record_call($1)::int;
CREATE CAST (mood AS text) WITH FUNCTION mood_to_text;
CREATE CAST (mood AS int) WITH FUNCTION mood_to_int AS IMPLICIT;
CREATE FUNCTION lower(varchar) RETURNS text IMMUTABLE LANGUAGE sql RETURN record_call($1)::text;
CREATE FUNCTION compare(int, int) RETURNS boolean IMMUTABLE LANGUAGE sql RETURN record_call($1);
CREATE OPERATOR === (FUNCTION = compare, LEFTARG = int, RIGHTARG = int);
CREATE TABLE t (n int, s varchar, m mood, c checked, cs checked[], email citext, at timestamptz, r regclass, z size);
INSERT INTO t VALUES (1, 'A', 'sad', 1, '{1}', 'X', '2020-01-01', 't', 'S');
SELECT setval('calls', 1);

CREATE FUNCTION try_predicate(predicate text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM ree_sql('t: -> ' || predicate);
    RETURN 'support ' || (ree_measure('t: -> ' || predicate)).support;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END $$;
\pset format unaligned
SELECT predicate, try_predicate(predicate) FROM unnest(ARRAY[
    -- A user's functions, operators and casts.
    'record_call(n)', 'allow_list.record_call(n)', 'n === 1', 'n OPERATOR(allow_list.===) 1',
    'n OPERATOR(allow_list.===) ANY (ARRAY[1])', $$m::text = 'sad'$$, 'm + 1 > 0', $$m || 'x' = 'sadx'$$,
    $$quote_literal(m) <> ''$$, $$ARRAY[m]::text[] = '{sad}'$$,
    -- Domains, also inside other types.
    'n::checked > 0', $$n = ANY ('{1}'::checked[])$$, $$ROW(n)::holder IS NULL$$, 'checked(n) > 0',
    'cardinality(array_append(cs, c)) = 2', $$cardinality(array_append(cs, '2')) = 2$$,
    -- Built-in functions that read data, files or the session, or that change something.
    $$query_to_xml('SELECT 1', true, true, s) IS NULL$$, 'pg_read_file(s) IS NULL', 'current_setting(s) IS NULL',
    $$set_config(s, s, true) IS NULL$$, $$nextval('allow_list.calls') > n$$, 'lo_get(n) IS NULL', 'random() < n',
    'clock_timestamp() > at', 'current_user = s', $$has_table_privilege(s, 'SELECT')$$, 'to_jsonb(m) IS NULL',
    'pg_partition_root(r) IS NULL', 'satisfies_hash_partition(n, 1, 0, n)', $$int4in(textout(s)) = 1$$,
    -- System types.
    $$n::regclass::text = ''$$, 's::regproc IS NULL', 's::xml IS NULL', $$regclass('pg_authid') = n$$,
    $$concat(r) = 't'$$,
    -- Other ways to read rows.
    'n = (SELECT 1)', 'n IN (SELECT n FROM t)', 'generate_series(1, n) = 1', 'n = $1',
    -- PostgreSQL's operators would compare a citext as text.
    $$email IN ('x', 'y')$$, $$lower(email::text) = 'x'$$, $$email = 'x'$$,
    -- Allowed. The overloaded lower(varchar) is not the one that is called.
    $$lower(s) = 'a'$$, $$z IN ('S', 'M')$$, $$z::text = 'S'$$, $$concat(m) = 'sad'$$, 'c + 1 = 2', $$s || n = 'A1'$$,
    $$at < now() - make_interval(days => 1)$$, $$date_trunc('year', at)::date <= current_date$$,
    $$to_char(at AT TIME ZONE 'UTC', 'YYYY') = '2020'$$, $$s SIMILAR TO '[A-Z]'$$, $$position('A' IN s) = 1$$,
    $$substring(s FROM 1 FOR 1) COLLATE "C" < 'a'$$]) predicate;

-- The text of a stored expression is checked again, since the catalog can come from any dump.
SELECT ree_add_rule('t: -> n + 1 > 0') AS changed_id, ree_add_rule('t: -> n + 2 > 0') AS other_id \gset
CREATE FUNCTION check_with(changed_id bigint, stored text) RETURNS text LANGUAGE sql AS $$
    UPDATE ree_store.predicates SET expression = stored WHERE rule_id = changed_id;
    SELECT string_agg(concat_ws(': ', status, detail), '; ' ORDER BY rule_id) FROM ree_check('t', save => false);
$$;
SELECT stored, check_with(:changed_id, stored) FROM unnest(ARRAY[
    'allow_list.record_call($1)', $$$1 = '1'::allow_list.checked$$, 'pg_sleep($1) IS NULL',
    '$1 > 0; DROP TABLE t', '$1 > 0) OR (true', '$1 > (SELECT 1)', $$s = 'A'$$, '$2 > 0']) stored;
SELECT last_value = 1 AS ran_no_user_code FROM calls;

SELECT ree_delete_ruleset('t');
SET client_min_messages = warning;
DROP SCHEMA allow_list CASCADE;

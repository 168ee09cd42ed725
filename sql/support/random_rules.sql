-- Random rules over tables r, s and u, each with the columns a, b, c and weight.
CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql AS
$$ SELECT choices[1 + floor(random() * cardinality(choices))] $$;
CREATE FUNCTION cell() RETURNS int LANGUAGE sql AS
$$ SELECT pick('1', '1', '1', '2', '2', '3', '4', NULL)::int $$;

CREATE FUNCTION col() RETURNS text LANGUAGE sql AS $$ SELECT pick('a', 'b', 'c', 'weight') $$;
CREATE FUNCTION op() RETURNS text LANGUAGE sql AS
$$ SELECT pick('=', '=', '=', '=', '<>', '<>', '<', '>=') $$;
-- A predicate on one row, with @ for its variable.
CREATE FUNCTION condition() RETURNS text LANGUAGE sql AS $$
SELECT '@.' || col() || pick(' = ' || pick('1', '2'), ' ' || op() || ' ' || pick('1', '2', '''3''', '1.5'),
                             pick(' IS NULL', ' IS NOT NULL'), ' ' || op() || ' @.' || col())
$$;
CREATE FUNCTION condition(var int) RETURNS text LANGUAGE sql AS
$$ SELECT replace(condition(), '@', 't' || var) $$;
CREATE FUNCTION on_both(one int, other int) RETURNS text LANGUAGE sql AS
$$ SELECT replace(c, '@', 't' || one) || ' AND ' || replace(c, '@', 't' || other) FROM condition() c $$;
CREATE FUNCTION alike(one int, op text, other int) RETURNS text LANGUAGE sql AS
$$ SELECT format('t%s.%s %s t%s.%2$s', one, col(), op, other) $$;
CREATE FUNCTION maybe(part text) RETURNS text LANGUAGE sql AS $$ SELECT pick(part, NULL) $$;
CREATE FUNCTION anything(vars int) RETURNS text LANGUAGE sql AS $$
SELECT pick(condition(one), alike(one, op(), other), format('t%s.%s %s t%s.%s', one, col(), op(), other, col()))
FROM (SELECT floor(random() * vars)::int, floor(random() * vars)::int) AS v (one, other)
$$;
CREATE FUNCTION rule(tables text[], consequence text, VARIADIC precondition text[]) RETURNS text
LANGUAGE sql AS $$
SELECT string_agg(name || ' t' || i - 1, ', ') || ': ' || array_to_string(precondition, ' AND ') ||
       ' -> ' || consequence
FROM unnest(tables) WITH ORDINALITY AS t (name, i)
$$;
CREATE FUNCTION random_rule(shape int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    other text := pick('r', 's', 'u');
    vars int := 1 + floor(random() * 4);
    link text := '@.' || col() || ' = #.' || pick('a', 'a', 'b');
BEGIN
    RETURN CASE shape
    WHEN 0 THEN rule('{r}', condition(0), maybe(condition(0)), maybe(condition(0)))
    WHEN 1 THEN rule('{r,r}', alike(0, '=', 1), maybe(alike(1, '=', 0)), maybe(on_both(0, 1)), maybe(on_both(0, 1)))
    WHEN 2 THEN rule('{r,r}', alike(1, pick('=', '<>', '=', '<>', '<', '<=', '>', '>='), 0), maybe(alike(0, '=', 1)),
                     maybe(alike(0, pick('<>', '<', '<=', '>', '>='), 1)),
                     maybe(alike(0, '<>', 1)), maybe(condition(0)), maybe(condition(1)), maybe(on_both(0, 1)))
    WHEN 3 THEN rule(ARRAY['r', 'r', other, other], alike(0, '=', 1),
                     replace(replace(link, '@', 't0'), '#', 't2'), replace(replace(link, '@', 't1'), '#', 't3'),
                     maybe(alike(2, '=', 3)), maybe(alike(0, '=', 1)), maybe(on_both(2, 3)), maybe(on_both(0, 1)))
    WHEN 4 THEN rule('{r}', format('UNIQUE (%s)', concat_ws(', ', col(), col(), maybe(col()))), maybe(condition(0)))
    WHEN 5 THEN rule(ARRAY['r', other], pick(format('t0.%s REFERENCES t1.%s', col(), col()),
                                             format('(t1.a, t1.%s) REFERENCES (t0.b, t0.%s)', col(), col())),
                     maybe(condition(0)), maybe(condition(1)))
    ELSE rule((ARRAY['r', other, pick('r', 's'), pick('s', 'u')])[1:vars], anything(vars),
              anything(vars), maybe(anything(vars)), maybe(anything(vars)))
    END;
END $$;

-- Gives the rules of a set exceptions, and tableaux whose patterns may overlap.
CREATE PROCEDURE complicate(name text) LANGUAGE sql AS $$
SELECT count(ree_add_exception(rule_id, jsonb_build_object(col(), cell(), col(), 1)))
FROM ree_rules, generate_series(1, 2) WHERE ruleset = name AND random() < 0.3;
INSERT INTO ree_store.tableaux (rule_id, pattern, constants)
SELECT rule_id, 1 + row_number() OVER (PARTITION BY rule_id), constants
FROM (SELECT rule_id, ARRAY(SELECT pick('1', '2', '3', '4') FROM unnest(constants) WHERE i > 0) AS constants
      FROM ree_tableaux JOIN ree_rules USING (rule_id), generate_series(1, 3) i
      WHERE ruleset = name AND rule !~ 'UNIQUE|REFERENCES'
      EXCEPT SELECT rule_id, ARRAY(SELECT trim_scale(unnest(constants)::numeric)::text)
      FROM ree_tableaux JOIN ree_rules USING (rule_id) WHERE ruleset = name) AS more;
$$;

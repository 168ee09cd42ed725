-- Generates random, well-typed rules over tables with the columns a, b (integer), c (numeric),
-- f (float8), s (text), d (date) and j (json). No expression raises an error where it is evaluated.

CREATE FUNCTION pick_one(VARIADIC choices text[]) RETURNS text LANGUAGE sql
RETURN choices[1 + floor(random() * cardinality(choices))::int];

CREATE FUNCTION pick_comparison() RETURNS text LANGUAGE sql
RETURN pick_one('=', '=', '<>', '<', '<=', '>', '>=');

-- `type` is int, num, text, date or bool. Each column is on one of `variables`.
CREATE FUNCTION make_expression(type text, variables text[], depth int) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    template text;
    operand_type text;
BEGIN
    template := CASE
        WHEN type = 'int' AND depth <= 0 THEN pick_one('@.a', '@.b', '@.a', '(@.j ->> ''n'')::int')
        WHEN type = 'num' AND depth <= 0 THEN pick_one('@.c', '@.c', '@.f::numeric', '@.a')
        WHEN type = 'text' AND depth <= 0 THEN '@.s'
        WHEN type = 'date' AND depth <= 0 THEN '@.d'
        WHEN type = 'int' THEN pick_one(
            '({int} + {int})', '({int} - 1)', '({int} * -2)', '(-{int})', '({int} % 2)', 'abs({int})',
            '({int} / nullif({int}, 0))', 'coalesce({int}, 0)', 'greatest({int}, {int})',
            'length({text})', '({date} - {date})', 'CASE WHEN {bool} THEN {int} ELSE 1 END',
            'CASE {int} WHEN 1 THEN {int} END', '({bool})::int', 'scale({num}::numeric)',
            '(ARRAY[{int}, 2])[1]')
        WHEN type = 'num' THEN pick_one(
            '({num} + {num})', '({num} * 0.5)', '({num} - {int})', 'round({num}::numeric, 0)',
            'extract(day FROM {date})', 'coalesce({num}, 1.5)')
        WHEN type = 'text' THEN pick_one(
            'lower({text})', '({text} || {text})', 'left({text}, 1)', 'coalesce({text}, '''')',
            '{num}::text', '@.f::text', 'nullif({text}, ''1'')', 'trim({text})')
        WHEN type = 'date' THEN pick_one('({date} + 1)', 'least({date}, ''2020-01-02'')')
        WHEN depth > 0 AND random() < 0.3 THEN pick_one(
            '({bool} OR {bool})', '({bool} AND {bool})', '(NOT {bool})', '({bool} IS NOT TRUE)',
            '({bool} = {bool})')
        ELSE replace(pick_one(
            '({int} ? {int})', '({int} ? 1)', '({num} ? {num})', '({text} ? {text})', '({date} ? {date})',
            '({int} IN (0, 1, NULL))', '({text} NOT IN (''a'', ''1''))', '({num} BETWEEN 0.5 AND {num})',
            '({text} ~ ''^[a-z]'')', '({text} ILIKE ''a%'')', '({int} IS NULL)', '(@.j IS NOT NULL)',
            '({int} IS DISTINCT FROM {int})', '({int} = ANY (ARRAY[1, {int}]))'), '?', pick_comparison())
    END;
    LOOP
        operand_type := substring(template FROM '\{(\w+)\}');
        EXIT WHEN operand_type IS NULL;
        template := regexp_replace(template, '\{\w+\}',
            make_expression(operand_type, variables, depth - 1 - (random() < 0.4)::int));
    END LOOP;
    RETURN replace(template, '@', pick_one(VARIADIC variables));
END $$;

-- A comparison of t0 with t1, half of the time on the same expression.
CREATE FUNCTION make_link(operator text) RETURNS text LANGUAGE sql
RETURN (SELECT format('%s %s %s', left_side, operator,
                      CASE WHEN random() < 0.5 THEN replace(left_side, 't0.', 't1.')
                           ELSE make_expression(type, '{t1}', 1) END)
        FROM pick_one('int', 'int', 'num', 'text', 'date') AS type,
             make_expression(type, '{t0}', floor(random() * 2)::int) AS left_side);

CREATE FUNCTION make_aggregate() RETURNS text LANGUAGE sql
RETURN pick_one('count(*)', format('count(DISTINCT %s)', make_expression('text', '{t1}', 1)),
                format('%s(%s)', pick_one('sum', 'min', 'max', 'avg', 'count'), make_expression('num', '{t1}', 1)),
                format('sum(t1.b * %s)', make_expression('int', '{t0,t1}', 0)))
       || pick_one('', '', format(' FILTER (WHERE %s)', make_expression('bool', '{t1}', 0)));

-- Rules on the tables r and s. `own_condition` is the part of the precondition on t0 alone.
CREATE FUNCTION make_rule(shape int, OUT tables text, OUT own_condition text, OUT other_condition text,
                          OUT consequence text) LANGUAGE plpgsql AS $$
BEGIN
    tables := CASE WHEN shape <= 1 THEN 'r t0' WHEN shape = 9 THEN 'r t0, s t1, r t2'
                   WHEN shape IN (2, 3, 4) THEN 'r t0, r t1' ELSE pick_one('r t0, s t1', 'r t0, r t1') END;
    own_condition := pick_one('true', make_expression('bool', '{t0}', 1));
    other_condition := CASE
        WHEN shape <= 1 THEN 'true'
        WHEN shape = 3 THEN pick_one('true', 't0.a = t1.a') || ' AND ' || make_link(pick_one('<', '<=', '>'))
                            || pick_one('', ' AND ' || make_link(pick_one('<', '>=')))
        WHEN shape = 4 THEN pick_one('t0.a IS NOT DISTINCT FROM t1.a', make_expression('bool', '{t0,t1}', 2))
        WHEN shape = 8 THEN make_link(pick_comparison()) || ' AND ' || make_expression('bool', '{t0,t1}', 1)
        WHEN shape = 9 THEN 't0.a = t1.a AND t1.b = t2.b'
        WHEN shape = 5 AND random() < 0.4 THEN pick_one('t0.b = t1.id', 't0.id = t1.b', 't0.b * 3 = t1.id')
        ELSE make_link('=') || pick_one('', ' AND ' || make_expression('bool', '{t1}', 0)) END;
    consequence := CASE shape
        WHEN 0 THEN make_expression('bool', '{t0}', 3)
        WHEN 1 THEN 't0.s::int > ' || make_expression('int', '{t0}', 1)
        WHEN 2 THEN make_link(pick_one('=', '=', '<>'))
        WHEN 3 THEN make_link(pick_one('<', '<=', '>='))
        WHEN 6 THEN make_expression('bool', '{t0}', 1)
        WHEN 7 THEN format('%s %s %s', make_expression('num', '{t0}', 0), pick_comparison(), make_aggregate())
        WHEN 8 THEN format('coalesce(%s, 0) %s %s', make_aggregate(), pick_comparison(), make_aggregate())
        WHEN 9 THEN make_expression('bool', '{t0,t1,t2}', 2)
        ELSE make_expression('bool', '{t0,t1}', 2) END;
    IF shape = 1 THEN own_condition := 't0.s ~ ''^[0-9]+$'' AND t0.s::int >= 0 AND ' || own_condition; END IF;
    IF shape = 2 THEN other_condition := other_condition || ' AND ' || replace(own_condition, 't0.', 't1.'); END IF;
    -- A condition of an aggregate rule that happens to be on t0 alone would select rows of t0.
    IF shape = 8 THEN other_condition := format('(%s OR t0.id + t1.id < 0)', other_condition); END IF;
END $$;

-- The structure-aware targets. Mutated rule text seldom parses, so here each character of the input
-- selects a production of the grammar.
CREATE FUNCTION choose(input text, index int, VARIADIC choices text[]) RETURNS text
RETURN choices[ascii(substr(input, index, 1)) % cardinality(choices) + 1];

-- Target `grammar`: a JSON document with a rule of column predicates on up to four variables, and
-- with its tableau and exceptions.
CREATE FUNCTION generate_predicate(input text, variables text[]) RETURNS text
RETURN format(
    choose(input, 1, '%s %3$s %2$s', '%s %3$s %2$s', '%s %3$s %4$s', '%s %3$s _', '%s = _', '%s = %5$s', '%s <> %5$s',
         '%s IS NULL', '%s IS NOT NULL', $$ree_match('edit', %s, %s, 0.5)$$, $$ree_match('listed', %s, %5$s)$$),
    choose(input, 2, VARIADIC variables) || choose(input, 3, '.zip', '.town', '.rent', '.sold', '.id'),
    choose(input, 4, VARIADIC variables) || choose(input, 5, '.zip', '.town', '.rent', '.sold', '.id'),
    choose(input, 6, '=', '=', '<>', '<', '<=', '>', '>='),
    choose(input, 5, '1', '1.5', '-1', '1e30', $$'1'$$, $$'town 1'$$, $$'NaN'::float8$$, '1.5::real', $$'1'::char(3)$$),
    choose(input, 4, VARIADIC variables) || choose(input, 3, '.zip', '.town', '.rent', '.sold', '.id'));

CREATE FUNCTION fuzz_grammar(input text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    variables CONSTANT text[] := ('{a,b,c,d}'::text[])[:ascii(input) % 4 + 1];
    rule text;
    wildcard_count int;
BEGIN
    SELECT format('%s: %s -> %s',
        (SELECT string_agg(choose(input, n::int + 1, 'homes ', 'homes ', 'zips ') || name, ', ')
         FROM unnest(variables) WITH ORDINALITY AS v (name, n)),
        (SELECT string_agg(generate_predicate(substr(input, n), variables), ' AND ')
         FROM generate_series(21, least(length(input), 45), 6) n),
        choose(input, 6, VARIADIC array_fill(generate_predicate(substr(input, 7), variables), '{6}')
                                || '{"UNIQUE (a.zip, a.zip, a.town)","(a.zip, a.zip) REFERENCES (b.zip, b.id)"}'))
    INTO rule;
    wildcard_count := regexp_count(rule, ' _');
    PERFORM fuzz_json(jsonb_build_object('format', 'ree', 'version', 1, 'rules', jsonb_build_array(
        jsonb_build_object('rule', rule, 'exempt', choose(input, 13, 'null', '[{"matching": {"zip": 1}}]')::jsonb,
            'slots', (SELECT jsonb_agg(least(n, ascii(substr(input, 14)) % 4 + 1)) FROM generate_series(1, wildcard_count) n),
            'tableau', (SELECT jsonb_agg(jsonb_build_object('constants', ARRAY(
                            SELECT ascii(substr(input, 14 + pattern)) >> n & 1
                            FROM generate_series(1, least(wildcard_count, ascii(substr(input, 14)) % 4 + 1)) n)))
                        FROM generate_series(1, ascii(substr(input, 20)) % 3 + 1) pattern WHERE wildcard_count > 0))))::text);
END $$;
INSERT INTO seeds SELECT 'grammar', convert_to(left(md5(n::text) || md5(n || 'x'), 20 + n % 25), 'UTF8')
FROM generate_series(1, 500) n;

-- Target `expression`: a well-typed rule with expressions, aggregates, order comparisons or a key.
-- In a template, <symbol> is a nonterminal and @ is a variable. Under the nonterminal <symbol:ab>, @
-- is a or b. The first template of each symbol leads to the shortest expansion.
CREATE TABLE productions (symbol text PRIMARY KEY, templates text[]);
INSERT INTO productions VALUES
('rule', ARRAY[
    'homes a: true -> <boolean:a>',
    'homes a: <boolean:a> AND <boolean:a> -> <boolean:a>',
    'homes a, homes b: <join> AND <boolean:a> AND <boolean:b> -> <pair>',
    'homes a, homes b: <pair> -> <boolean:ab>',
    'homes a, homes b: a.zip = b.id AND <boolean:ab> -> <boolean:a>',
    'homes a, homes b, zips c: <join> AND b.zip = c.zip AND c.zip < <number:b> -> <pair>',
    'homes a, homes b: <order> -> <order>',
    'homes a, homes b: <join> AND <order> -> <order>',
    'homes a, homes b: <order> AND <order> AND <boolean:a> -> <order>',
    'homes a, homes b: <join> -> <number:a> <comparison> <aggregate:b>',
    'homes a, homes b: <pair> AND <boolean:a> AND <boolean:b> -> <aggregate:b> <comparison> <aggregate:b>',
    'homes a: <boolean:a> -> UNIQUE (<value:a>, <value:a>)',
    'homes a: true -> UNIQUE NULLS NOT DISTINCT (<value:a>, <value:a>)',
    'homes a, homes b: <boolean:a> AND <boolean:b> -> (<number:a>, <text:a>) REFERENCES (<number:b>, <text:b>)']),
('join', ARRAY['a.zip = b.zip', 'a.zip = b.id', 'lower(a.town) = lower(b.town)', '<number:a> = <number:b>']),
('order', ARRAY['a.id <inequality> b.id', 'a.zip <inequality> b.zip', 'a.rent <inequality> b.rent',
    'a.day <inequality> b.day', 'b.town <inequality> a.town', 'a.id % 7 <inequality> b.id % 7',
    '<number:a> <inequality> <number:b>']),
('pair', ARRAY['<join>', '<order>', '<text:a> <comparison> <text:b>', '<date:a> <comparison> <date:b>',
    '<number:a> IS DISTINCT FROM <number:b>', '<text:a> IS NOT DISTINCT FROM <text:b>']),
('inequality', ARRAY['<', '<=', '>', '>=']),
('comparison', ARRAY['=', '<>', '<inequality>']),
('value', ARRAY['<number>', '<text>', '<date>', '<boolean>', '@.v']),
('aggregate', ARRAY['count(*)', 'count(DISTINCT <value>)', 'sum(<number>)', 'avg(<number>)', 'min(<number>)',
    'coalesce(max(<number>) FILTER (WHERE <boolean>), 0)', '(<aggregate> - <aggregate>)']),
('boolean', ARRAY['@.sold', '(<number> <comparison> <number>)', '(<number> <comparison> 1.5)',
    '(<text> <comparison> <text>)', '(<date> <comparison> current_date)', '(<boolean> = <boolean>)',
    '(<boolean> OR <boolean>)', '(<boolean> AND <boolean>)', '(NOT <boolean>)', '(<boolean> IS NOT TRUE)',
    '(<value> IS NULL)', '(@.j IS NOT NULL)', '(<number> IN (1, 3))', '(<number> NOT IN (0, NULL))',
    '(<number> BETWEEN 1 AND <number>)', '(<number> NOT BETWEEN SYMMETRIC 3 AND 1)',
    '(<number> = ANY (ARRAY[1, <number>]))', $$(<text> LIKE '%1')$$, $$(<text> ~* '^T[a-z]+ [0-9]$')$$]),
('number', ARRAY['@.zip', '@.id', '@.rent', '(<number> + <number>)', '(<number> * -2)', '(- <number>)',
    '(<number> / nullif(<number>, 0))', 'abs(<number>)', 'coalesce(<number>, 0)', 'greatest(<number>, <number>)',
    'CASE WHEN <boolean> THEN <number> ELSE 1 END', 'CASE <number> WHEN 1 THEN <number> END',
    '<number>::numeric(20, 1)', 'length(<text>)', 'extract(day FROM <date>)', '(<date> - <date>)',
    $$(@.j ->> 'size')::int$$, '@.v[1]::int']),
('text', ARRAY['@.town', 'upper(<text>)', 'substring(<text> FROM 2 FOR 5)', $$trim(BOTH 't' FROM <text>)$$,
    '(<text> || <number>)', $$nullif(<text>, 'town 1')$$, '(<text> COLLATE "C")', '<number>::text',
    $$to_char(<date>, 'MM-DD')$$, $$(@.j -> 'size')::text$$, $$concat(<text>, 'it''s: -> "\')$$]),
('date', ARRAY['@.day', '(<date> + @.zip)', $$(<date> - interval '1 day')::date$$,
    $$date_trunc('month', <date>)::date$$]);

-- Expands the leftmost nonterminal once for each character of `input`, and then by first templates.
CREATE FUNCTION generate_rule(input text) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    nonterminal_pattern CONSTANT text := '<([a-z]+)(:[ab]+)?>';
    max_choice_count CONSTANT int := 40;
    rule text := '<rule>';
    nonterminal text[];
    scope text;
    template text;
    index int := 0;
BEGIN
    input := left(input, max_choice_count);
    LOOP
        nonterminal := regexp_match(rule, nonterminal_pattern);
        EXIT WHEN nonterminal IS NULL;
        index := index + 1;
        scope := coalesce(nonterminal[2], '');
        SELECT choose(input, index, VARIADIC templates) INTO template FROM productions WHERE symbol = nonterminal[1];
        template := regexp_replace(template, '<([a-z]+)>', '<\1' || scope || '>', 'g');
        template := replace(template, '@', substr(scope, 2 + index % greatest(length(scope) - 1, 1), 1));
        rule := overlay(rule PLACING template FROM regexp_instr(rule, nonterminal_pattern)
                        FOR length(nonterminal[1] || scope) + 2);
    END LOOP;
    RETURN rule;
END $$;

-- A generated rule is valid, so only an error in evaluating it, such as an overflow, is no defect.
CREATE FUNCTION fuzz_expression(input text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM fuzz_rule(generate_rule(input));
EXCEPTION
    WHEN data_exception THEN NULL;
    WHEN OTHERS THEN PERFORM assert_true(false, SQLERRM || ' in ' || generate_rule(input));
END $$;
INSERT INTO seeds SELECT 'expression', convert_to(left(encode(sha256(int4send(n)), 'base64'), 4 + n % 20), 'UTF8')
FROM generate_series(1, 500) n;

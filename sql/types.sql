-- Predicates mean what they mean in SQL, for every type that has an equality.
CREATE SCHEMA types;
CREATE EXTENSION citext SCHEMA types;
SET search_path = types, public;
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TYPE mood AS ENUM ('sad', 'fine', 'glad');
CREATE TYPE pair AS (n numeric, s text);
CREATE TYPE price AS (n numeric, m money);
CREATE DOMAIN amount AS numeric NOT NULL CHECK (VALUE > 0);

CREATE TABLE samples (type text, texts text[]);
INSERT INTO samples VALUES
    ('int2', '{-1,0,1,1,32767}'), ('int8', '{-1,4294967295,0,0}'), ('oid', '{1,4294967295,1}'),
    ('numeric', '{1.0,1.00,1,-1,NaN,NaN,Infinity,1e-30}'),
    ('float8', '{0,-0,NaN,-NaN,0.1,0.30000000000000004,0.3,-Infinity,1e300}'),
    ('float4', '{0,-0,NaN,0.1,0.1,16777216}'), ('boolean', '{t,f,t}'),
    ('interval', '{1 mon,30 days,720:00,-1 day +02:00,-1 day -02:00}'),
    ('date', '{2020-01-02,2020-02-01,infinity,0044-03-15 BC}'),
    ('timestamptz', '{2020-01-02 12:00+00,2020-01-02 13:00+01,2020-01-02 12:00:00.5+00}'),
    ('timetz', '{12:00+00,13:00+01,12:00+00}'),
    ('text', $${"","NULL",NULL,O'Brien,"back\\slash","a\"b",_," a","a ",a,A,é,"x: y -> z"}$$),
    ('char(4)', '{a,"a "," a",""}'), ('bpchar', '{a,"a  ",b}'), ('varchar(3)', '{a,"a ",a}'),
    ('name', '{a,b,a}'), ('citext', '{abc,ABC,Abc,b}'), ('text COLLATE any_case', '{abc,ABC,b}'),
    ('text COLLATE "und-x-icu"', '{a,B,b,a}'),
    ('jsonb', ARRAY['{"a": 1.0}', '{"a": 1.00}', '"1"', 'null', '[1]', '[-1]']),
    ('uuid', '{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,00000000-0000-0000-0000-000000000000}'),
    ('mood', '{glad,sad,sad,fine}'), ('amount', '{1.0,1.00,2}'), ('bytea', '{"\\x00","\\x","\\x5c"}'),
    ('int[]', '{"{1,2}","{1,NULL}","{1,NULL}","{}","[0:1]={1,2}"}'),
    ('numeric[]', '{"{1.0}","{1.00}","{-1}"}'), ('numrange', '{"[1.0,2)","[1.00,2)",empty}'),
    ('pair', '{"(1.0,a)","(1.00,a)","(,)","(,)"}'), ('price', '{"(1.0,2)","(1.00,2)","(3,2)"}'),
    ('money', '{1,1.00,-2}'), ('varbit', '{1,10,10,""}'), ('tsvector', '{a b,b a,c}'),
    ('inet', '{10.0.0.1,10.0.0.1/8,::1}'), ('regclass', '{pg_class,pg_type}');

-- Counts in SQL, of a consequence on one row or on two.
CREATE FUNCTION sql_counts(tables text, precondition text, consequence text) RETURNS bigint[]
LANGUAGE plpgsql AS $$
DECLARE
    counts bigint[];
BEGIN
    EXECUTE format('SELECT ARRAY[count(*) FILTER (WHERE %3$s), count(*) FILTER (WHERE NOT (%3$s))]
                    FROM %1$s WHERE %2$s AND %4$s', tables, precondition, consequence,
                   CASE WHEN tables LIKE '%t1' THEN 't0.id <> t1.id' ELSE 'true' END) INTO counts;
    RETURN counts;
END $$;
CREATE FUNCTION ree_counts(rule text) RETURNS bigint[]
RETURN (SELECT ARRAY[support, violations] FROM ree_measure(rule));

-- Comparisons agree with SQL. Each discovered constant, printed under odd settings, means the same
-- in SQL, in rule text and in the catalog under the usual ones.
CREATE FUNCTION faults(type text, texts text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    test text;
    mined_rule record;
BEGIN
    EXECUTE format('CREATE TABLE v AS SELECT id, x::%s AS x, 1 AS one
                    FROM unnest($1 || $1) WITH ORDINALITY AS u (x, id)', type) USING texts;
    FOREACH test IN ARRAY '{t0.x = t1.x,t0.x <> t1.x,t0.x < t1.x}'::text[] LOOP
        IF ree_counts('v t0, v t1: true -> ' || test) <> sql_counts('v t0, v t1', 'true', test) THEN
            RETURN NEXT test;
        END IF;
    END LOOP;

    SET LOCAL DateStyle = 'SQL, DMY';
    SET LOCAL IntervalStyle = sql_standard;
    SET LOCAL TimeZone = 'Asia/Kolkata';
    SET LOCAL extra_float_digits = -5;
    SET LOCAL bytea_output = escape;
    CREATE TABLE mined AS SELECT * FROM ree_discover('v', ruleset => 'types', expand => true,
        preconditions => '{x}', consequences => '{one}', predicates => '{constant}', min_rows => 1,
        reduce => false, sampling => 'none', pruning => 'none');
    SET LOCAL DateStyle = 'ISO, MDY';
    SET LOCAL IntervalStyle = postgres;
    SET LOCAL TimeZone = 'America/Lima';
    FOR mined_rule IN SELECT * FROM mined WHERE rule LIKE 'v t0: %' LOOP
        test := substring(mined_rule.rule FROM '^v t0: (.*) -> t0.one = 1$');
        IF ree_counts(mined_rule.rule) <> ARRAY[mined_rule.support, 0]
           OR sql_counts('v t0', test, 'true') <> ARRAY[mined_rule.support, 0] THEN
            RETURN NEXT mined_rule.rule;
        END IF;
    END LOOP;
    IF (SELECT count(DISTINCT x) FROM v) <> (SELECT count(*) FROM mined WHERE rule LIKE 'v t0: %') THEN
        RETURN NEXT 'number of patterns';
    END IF;
    RETURN QUERY SELECT 'stored ' || r.rule FROM ree_rules r, ree_measure(r.rule_id) m
                 WHERE r.ruleset = 'types' AND m.support <> r.support;
    DROP TABLE v, mined;
END $$;
SELECT count(*) AS types, array_agg(type || ': ' || fault) FILTER (WHERE fault IS NOT NULL) AS faults
FROM samples LEFT JOIN LATERAL faults(type, texts) fault ON true;

-- Columns of different types.
CREATE TABLE mixed (id int, i2 int2, i8 int8, n numeric, f4 float4, f8 float8, t text, v varchar,
                    c char(3), ci citext, d date, ts timestamp, tc text COLLATE "C",
                    tp text COLLATE "POSIX", ta text COLLATE any_case);
INSERT INTO mixed VALUES
    (1, 1, 1, 1.0, 1, 1, 'a', 'a ', 'a', 'A', '2020-01-01', '2020-01-01', 'a', 'a', 'A'),
    (2, -1, 16777217, 0.1, 0.1, 0.1, 'a ', 'a', 'b', 'a', '2020-01-02', '2020-01-01 12:00', 'B', 'b', 'b'),
    (3, NULL, -1, -1.00, 16777216, -1, 'B', NULL, 'B', 'b', NULL, '2020-01-02', 'b', 'c', 'a');
SELECT count(*) AS tried, array_agg(test) FILTER (WHERE
           ree_counts('mixed t0, mixed t1: true -> ' || test)
           <> sql_counts('mixed t0, mixed t1', 'true', test)) AS wrong
FROM unnest('{"i2 i8 n f4 f8","t v c","d ts","t tc","v ta"}'::text[]) AS family,
     string_to_table(family, ' ') l, string_to_table(family, ' ') r, unnest('{=,<}'::text[]) op,
     format('t0.%s %s t1.%s', l, op, r) AS test;
SELECT ree_measure('mixed t0: true -> t0.tc = t0.tp');
SELECT ree_measure('mixed t0: true -> t0.t = t0.ci');

-- The type's own equality holds when its operator is not on the search_path.
SET search_path = public;
SELECT * FROM ree_measure('types.mixed t0, types.mixed t1: true -> t0.ci = t1.ci');
SET search_path = types, public;

-- The commonest spelling stands for equal values, in whatever order they come.
CREATE TABLE spelled AS SELECT x::citext, 1 AS one FROM unnest('{abc,ABC,Abc,Abc,y,Y}'::text[]) x;
CREATE VIEW backwards AS SELECT * FROM spelled ORDER BY ctid DESC;
SELECT rule FROM unnest('{spelled,backwards}'::regclass[]) source,
    ree_discover(source, consequences => '{one}', predicates => '{constant}', min_rows => 1,
                 expand => true, save => false, reduce => false, sampling => 'none', pruning => 'none')
WHERE rule NOT LIKE '%t1%' ORDER BY rule;

-- Long values are equal whether they are compressed, stored out of line or neither.
CREATE TABLE long (x text);
INSERT INTO long VALUES (repeat('ab', 600000)), (repeat('ab', 600000) || 'c');
ALTER TABLE long ALTER x SET STORAGE EXTERNAL;
INSERT INTO long VALUES (repeat('ab', 600000));
CREATE VIEW longer AS TABLE long UNION ALL SELECT repeat('ab', 600000);
SELECT * FROM ree_measure('longer t0, longer t1: true -> t0.x = t1.x');

-- Types without an equality are skipped, and one with no order can only be compared for equality.
CREATE TABLE odd (j json, js json[], b box, p point, x xid, n int);
INSERT INTO odd SELECT '{}', '{"{}"}', '(0,0),(1,1)', '(0,0)', '7', 1 FROM generate_series(1, 6);
SELECT rule FROM ree_discover('odd', predicates => '{equal}', save => false,
                              reduce => false, sampling => 'none', pruning => 'none') ORDER BY 1;
SELECT ree_measure('odd t0, odd t1: true -> t0.x < t1.x');

SET client_min_messages = warning;
DROP SCHEMA types CASCADE;

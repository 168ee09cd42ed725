-- ree_repair and ree_undo
CREATE SCHEMA repair;
SET search_path = repair, public;
DELETE FROM ree_store.repairs;
ALTER SEQUENCE ree_repair_ids RESTART;
CREATE TABLE homes (id int PRIMARY KEY, zip int, town text, state text);
INSERT INTO homes
SELECT i, i % 6, (ARRAY['Albany', 'Buffalo', 'O''Fallon', 'Joplin', 'Tacoma', 'Spokane'])[1 + i % 6],
       (ARRAY['NY', 'MO', 'WA'])[1 + i % 6 / 2] FROM generate_series(1, 300) i;
UPDATE homes SET town = 'Bufalo' WHERE id = 1;
UPDATE homes SET town = NULL WHERE id = 2;
UPDATE homes SET town = 'Albany' WHERE id = 3;
UPDATE homes SET state = 'NY' WHERE id = 4;
CREATE TABLE original AS TABLE homes;
CREATE VIEW changed AS (TABLE homes EXCEPT TABLE original) ORDER BY id;
CREATE FUNCTION cell(id int, col text, value text, suggestion text) RETURNS jsonb LANGUAGE sql
RETURN jsonb_build_object('row_key', jsonb_build_object('id', id), 'column_name', col,
                          'value', value, 'suggestion', suggestion);

-- Discovered rules repair nothing until they are accepted.
SELECT count(*) > 0 FROM ree_discover('homes', ruleset => 'to repair');
SELECT * FROM ree_repair('homes', apply => true);
SELECT ree_add_rule('homes t0, homes t1: t0.zip = t1.zip -> t0.town = t1.town', 'to repair') AS rule \gset

BEGIN READ ONLY;
SELECT repair_id, row_key, old_value, new_value, rule_id = :rule AS by_rule, status FROM ree_repair('homes');
SELECT * FROM ree_repair('homes', apply => true);
ROLLBACK;
SELECT count(*) FROM ree_repair('homes', max_changes => 1);
SELECT count(*) FROM ree_repair('homes', apply => true, max_changes => 1);
TABLE changed;

SELECT repair_id, row_key, status FROM ree_repair('homes', apply => true, fill_nulls => '{town}');
TABLE changed;
SELECT source, row_key, column_name, old_value, new_value, undone_at FROM ree_repairs ORDER BY ordinal;
SELECT count(*) FROM ree_repair('homes', apply => true);

-- Undo refuses a cell that has changed, and takes it once it is back.
UPDATE homes SET town = 'joplin' WHERE id = 3;
SELECT * FROM ree_undo(1);
UPDATE homes SET town = 'Joplin' WHERE id = 3;
SELECT * FROM ree_undo(1);
SELECT * FROM ree_undo(1);
TABLE changed;

-- A rule that was not accepted may still vouch for a cell: here, the zip is the wrong one.
UPDATE homes SET zip = 0 WHERE id = 11;
ALTER TABLE homes ADD county int;
UPDATE homes SET county = CASE id WHEN 11 THEN 5 ELSE zip END;
SELECT row_key FROM ree_repair('homes') WHERE row_key = '{"id": 11}';
ALTER TABLE homes DROP county;
UPDATE homes SET zip = 5 WHERE id = 11;

-- A lasting exception is neither reported nor repaired.
SELECT ree_add_exception(:rule, '{"id": 3}');
SELECT row_key, status FROM ree_repair('homes');
SELECT row_key, column_name FROM ree_errors('homes') ORDER BY 1;

-- Cells that the caller passes.
SELECT row_key, status FROM ree_repair('homes', true,
    cells => (SELECT jsonb_agg(e) FROM ree_errors('homes') e WHERE column_name = 'state'));
SELECT count(*) FROM ree_repair('homes', true, cells => (SELECT jsonb_agg(1) WHERE false));
SELECT row_key, column_name, status FROM ree_repair('homes', true, cells => jsonb_build_array(
    cell(5, 'id', '5', '500'), cell(6, 'town', 'Troy', 'Utica'), cell(7, 'town', 'Buffalo', NULL),
    cell(8, 'zip', '2', '2'), cell(999, 'zip', '1', '2')));
SELECT * FROM ree_repair('homes', cells => cell(6, 'zip', '0', 'many'));
SELECT * FROM ree_repair('homes', cells => cell(6, 'twon', 'a', 'b'));
SELECT * FROM ree_repair('homes', cells => jsonb_build_array(cell(6, 'zip', '0', '1'), cell(6, 'zip', '0', '2')));
SELECT * FROM ree_repair('homes', cells => '[{"row_key": {"key": 1}, "column_name": "zip", "value": 1, "suggestion": 2}]');
SELECT * FROM ree_repair('homes', cells => '[1]');
SELECT * FROM ree_repair('homes', fill_nulls => '{twon}');
SELECT * FROM ree_repair('original');
SELECT * FROM ree_undo(99);
SELECT * FROM ree_undo(NULL);

-- Constraints and triggers apply, and a failure leaves nothing behind.
\set VERBOSITY terse
ALTER TABLE homes ADD CHECK (zip < 10);
SELECT * FROM ree_repair('homes', true, cells => jsonb_build_array(cell(6, 'zip', '0', '1'), cell(7, 'zip', '1', '11')));
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF NEW.id = 6 THEN RETURN NULL; END IF;
    NEW.town := upper(NEW.town);
    RETURN NEW;
END $$;
CREATE TRIGGER meddle BEFORE UPDATE ON homes FOR EACH ROW EXECUTE FUNCTION meddle();
SELECT row_key, new_value, status FROM ree_repair('homes', true,
    cells => jsonb_build_array(cell(6, 'town', 'Albany', 'Troy'), cell(7, 'town', 'Buffalo', 'Troy')));
SELECT * FROM ree_undo((SELECT max(repair_id) FROM ree_repairs));
DROP TRIGGER meddle ON homes;
TABLE changed;

-- Undo restores the very value, under any settings, with any key.
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE DOMAIN code AS varchar(3);
CREATE TABLE "Odd one" (at timestamptz, "Key" code, m mood, amount numeric, ratio float8, span interval,
                        tags text[], pad char(4), bits bit(3), mail text UNIQUE,
                        twice numeric GENERATED ALWAYS AS (2 * amount) STORED,
                        PRIMARY KEY (at, "Key", m));
INSERT INTO "Odd one" VALUES ('2020-01-02 03:04+00', 'a''b', 'sad', 1.500, 0.1::float8 + 0.2, '1 mon',
                              '{"a,b",NULL}', 'x', B'101', 'm');
SELECT o::text AS before FROM "Odd one" o \gset
SET timezone = 'Asia/Tokyo';
SET extra_float_digits = -3;
SELECT column_name, old_value, new_value, status FROM ree_repair('"Odd one"', true, cells => (
    SELECT jsonb_agg(jsonb_build_object('column_name', c, 'value', v, 'suggestion', s,
               'row_key', '{"at": "2020-01-02 03:04+00", "Key": "a''b", "m": "sad"}'::jsonb))
    FROM (VALUES ('amount', '1.5', '2'), ('ratio', '0.30000000000000004', '1'), ('span', '30 days', '1 day'),
                 ('tags', '{"a,b",NULL}', '{}'), ('pad', 'x', 'yy'), ('bits', '101', '011'),
                 ('mail', 'm', 'n'), ('twice', '3', '4')) AS c (c, v, s)));
RESET timezone;
RESET extra_float_digits;
SELECT count(*) FROM ree_undo((SELECT max(repair_id) FROM ree_repairs)) WHERE status = 'restored';
SELECT o::text = :'before' FROM "Odd one" o;

-- A repair needs the right to update, and its log the right to read.
CREATE ROLE regress_ree_clerk;
GRANT USAGE ON SCHEMA repair TO regress_ree_clerk;
GRANT SELECT (id, state) ON homes TO regress_ree_clerk;
SET ROLE regress_ree_clerk;
SELECT repair_id, column_name FROM ree_repairs;
SELECT * FROM ree_undo(1);
SELECT * FROM ree_undo(2);
SELECT * FROM ree_repair('homes');
SELECT * FROM ree_repair('homes', cells => cell(6, 'town', 'Albany', 'Troy'));
SELECT status FROM ree_repair('homes', cells => cell(6, 'state', 'NY', 'MO'));
SELECT status FROM ree_repair('homes', true, cells => cell(6, 'state', 'NY', 'MO'));
DELETE FROM ree_repairs;
RESET ROLE;

SET client_min_messages = warning;
SELECT ree_delete_ruleset('to repair') > 0;
DELETE FROM ree_store.repairs;
DROP SCHEMA repair CASCADE;
DROP ROLE regress_ree_clerk;

-- Generates the table :name of :rows tax records, the same every time. Planted rules:
--
--   zip -> city (about 30 rows a zip)    first_name -> gender
--   city -> state (about 600 a city)     state, salary -> rate
--   area_code -> state                   state, has_child -> child_exemption
--   state, marital_status -> single_exemption and married_exemption, each 0 for the other status
--
-- Each column on a right-hand side is wrong in 0.5% of the rows.
CREATE FUNCTION pg_temp.draw(subject integer, stream integer, choices integer) RETURNS integer
LANGUAGE sql IMMUTABLE AS
$$ SELECT ((hashint4extended(subject, stream) & 2147483647) % choices)::integer $$;

-- The right choice, or for one row in 200 another one.
CREATE FUNCTION pg_temp.noisy(id integer, stream integer, choice integer, choices integer)
RETURNS integer LANGUAGE sql IMMUTABLE AS $$
SELECT CASE WHEN pg_temp.draw(id, stream, 200) > 0 THEN choice
            ELSE (choice + 1 + pg_temp.draw(id, -stream, choices - 1)) % choices END
$$;

SELECT greatest(:rows / 30, 2) AS zips, greatest(:rows / 600, 2) AS cities \gset

DROP TABLE IF EXISTS :"name";
CREATE UNLOGGED TABLE :"name" AS
SELECT id,
       'first' || first_name AS first_name,
       'last' || pg_temp.draw(id, 10, 20000) AS last_name,
       (ARRAY['F', 'M'])[1 + pg_temp.noisy(id, 11, first_name % 2, 2)] AS gender,
       200 + 6 * state + pg_temp.draw(id, 12, 6) AS area_code,
       (1000000 + pg_temp.draw(id, 13, 9000000))::text AS phone,
       'city' || pg_temp.noisy(id, 14, city, :cities) AS city,
       'S' || pg_temp.noisy(id, 15, state, 50) AS state,
       (100000 + zip)::text AS zip,
       (ARRAY['single', 'married'])[1 + married] AS marital_status,
       child = 1 AS has_child,
       20000 + 1000 * salary AS salary,
       (0.25 * pg_temp.noisy(id, 16, pg_temp.draw(state * 100 + salary / 10, 17, 40), 40))::numeric(4, 2)
           AS rate,
       500 * pg_temp.noisy(id, 18, (1 - married) * (1 + state % 9), 10) AS single_exemption,
       800 * pg_temp.noisy(id, 19, married * (1 + state % 11), 12) AS married_exemption,
       300 * pg_temp.noisy(id, 20, child * (1 + state % 7), 8) AS child_exemption,
       'employer' || pg_temp.draw(id, 21, 1000) AS employer
-- OFFSET 0 keeps the planner from computing each draw again wherever it is used.
FROM (SELECT *, pg_temp.draw(zip, 6, :cities) AS city,
             pg_temp.draw(pg_temp.draw(zip, 6, :cities), 7, 50) AS state
      FROM (SELECT id, pg_temp.draw(id, 1, 5000) AS first_name, pg_temp.draw(id, 2, :zips) AS zip,
                   pg_temp.draw(id, 3, 2) AS married, pg_temp.draw(id, 4, 2) AS child,
                   pg_temp.draw(id, 5, 100) AS salary
            FROM (SELECT generate_series(1, :rows) AS id) AS ids OFFSET 0) AS people
      OFFSET 0) AS residents;

ALTER TABLE :"name" ADD PRIMARY KEY (id);
VACUUM (FREEZE, ANALYZE) :"name";

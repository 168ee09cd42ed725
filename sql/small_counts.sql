-- A 0 is an outlier in a positive column, unless the column is a small count whose largest values
-- are as rare.
CREATE TABLE homes AS
SELECT id,
       CASE WHEN id <= 4 THEN 0 ELSE 1 + floor(log(3, 4000.0 / (id - 4)))::int END AS bedrooms,
       CASE WHEN id IN (500, 1500, 2500, 3500) THEN 0 ELSE 1 + abs(hashint4(-id)) % 60 END AS floors
FROM generate_series(1, 4000) AS id;
ALTER TABLE homes ADD PRIMARY KEY (id);
SELECT column_name, value, error_type, count(*) FROM ree_errors('homes')
GROUP BY 1, 2, 3 ORDER BY 1;
DROP TABLE homes;

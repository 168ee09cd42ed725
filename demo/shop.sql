-- A web shop's customers, products, orders and invoices, for the demo and the manual's examples.
-- About one cell in a hundred is wrong in customers.city, customers.state, orders.unit_price,
-- orders.carrier and invoices.total, and the last 40 customers are duplicates of earlier ones.
-- The schema "staging" has the next two days of invoices.
BEGIN;
DO $$ BEGIN PERFORM setseed(0.42); END $$;

CREATE FUNCTION pg_temp.pick_word(words text) RETURNS text LANGUAGE sql AS $$
    SELECT choices[1 + floor(random() * cardinality(choices))::int]
    FROM regexp_split_to_array(words, '\s+') AS choices
$$;

CREATE TEMPORARY TABLE towns AS
SELECT row_number() OVER (ORDER BY first_zip, district) AS town,
       lpad((first_zip + district)::text, 5, '0') AS zip, city, state
FROM (VALUES (2108, 'Boston', 'MA'), (1602, 'Worcester', 'MA'), (10001, 'New York', 'NY'),
             (14201, 'Buffalo', 'NY'), (60601, 'Chicago', 'IL'), (61602, 'Peoria', 'IL'),
             (77002, 'Houston', 'TX'), (78701, 'Austin', 'TX'), (94102, 'San Francisco', 'CA'),
             (90001, 'Los Angeles', 'CA'), (98101, 'Seattle', 'WA'), (99201, 'Spokane', 'WA')
     ) AS cities (first_zip, city, state), generate_series(0, 3) AS district;

CREATE TABLE customers (
    id    integer PRIMARY KEY,
    name  text NOT NULL,
    zip   text,
    city  text,
    state text,
    phone text
);
INSERT INTO customers
SELECT id,
       pg_temp.pick_word('Aisha Alice Amir Anna Boris Carla Chen Clara Daniel Diego Elena Emma Felix
           Grace Hana Henry Irene Ivan James Julia Karim Laura Lucas Maria Mateo Nadia Noah Olga
           Omar Paula Peter Priya Rosa Samuel Sofia Tomas Vera Victor Yuki Zoe') || ' ' ||
       pg_temp.pick_word('Adler Baker Becker Brown Campbell Castro Chavez Cohen Cruz Davis Dubois
           Evans Fischer Foster Garcia Gupta Hansen Hughes Ibrahim Jensen Johnson Kaplan Keller Khan
           Kowalski Larsen Lopez Martin Meyer Miller Morgan Murphy Nguyen Novak O''Neil Okafor Park
           Patel Perez Quinn Reed Rossi Sato Silva Singh Tanaka Turner Walker Wong Young'),
       zip,
       CASE WHEN random() < 0.01 THEN overlay(city PLACING '' FROM 3 FOR 1) ELSE city END,
       CASE WHEN random() < 0.01 THEN reverse(state) ELSE state END,
       to_char(2e9 + floor(random() * 7e9), 'FM000-000-0000')
FROM (SELECT id, 1 + floor(random() * 48) AS town FROM generate_series(1, 1960) AS id) AS homes
JOIN towns USING (town)
ORDER BY id;

-- Second registrations, with an initial or a typo in the name.
INSERT INTO customers
SELECT 1960 + id / 49,
       CASE WHEN id % 2 = 1 THEN regexp_replace(name, '^(.)\w+', '\1.')
            ELSE overlay(name PLACING '' FROM length(name) - 1 FOR 1) END,
       zip, city, state, phone
FROM customers WHERE id % 49 = 0
ORDER BY id;

CREATE TABLE products (
    id       integer PRIMARY KEY,
    name     text NOT NULL,
    category text NOT NULL,
    price    numeric(8, 2) NOT NULL
);
-- Products share a few price points, so a price does not identify its product.
INSERT INTO products
SELECT row_number() OVER (ORDER BY item, grade), grade || ' ' || item, category,
       pg_temp.pick_word('9.99 14.99 19.99 24.99 29.99 39.99 49.99 59.99 79.99 99.99')::numeric
FROM (VALUES ('atlas', 'books'), ('cookbook', 'books'), ('diary', 'books'), ('kettle', 'kitchen'),
             ('knife', 'kitchen'), ('pan', 'kitchen'), ('desk', 'furniture'), ('shelf', 'furniture'),
             ('spade', 'garden'), ('hose', 'garden')) AS items (item, category),
     unnest('{Basic,Classic,Compact,Deluxe}'::text[]) AS grade;

CREATE TABLE orders (
    id          integer PRIMARY KEY,
    customer_id integer NOT NULL REFERENCES customers,
    product_id  integer NOT NULL REFERENCES products,
    ordered_on  date NOT NULL,
    quantity    integer NOT NULL,
    unit_price  numeric(8, 2) NOT NULL,
    payment     text NOT NULL,
    carrier     text NOT NULL
);
INSERT INTO orders
SELECT sales.id, customer_id, product_id, date '2026-01-01' + floor(random() * 365)::int,
       1 + floor(random() * 4),
       CASE WHEN random() < 0.01 THEN price * 10 ELSE price END,
       pg_temp.pick_word('card card invoice voucher'),
       -- Furniture goes by freight.
       CASE WHEN category = 'furniture' AND random() >= 0.01 THEN 'freight'
            ELSE pg_temp.pick_word('post courier') END
FROM (SELECT id, 1 + floor(random() * 2000) AS customer_id, 1 + floor(random() * 40) AS product_id
      FROM generate_series(1, 10000) AS id) AS sales
JOIN products ON products.id = product_id
ORDER BY sales.id;

-- No constraint declares that number is a key, or that customer_id refers to customers.
CREATE TABLE invoices (
    id          integer PRIMARY KEY,
    number      text,
    customer_id integer,
    issued_on   date,
    due_on      date,
    status      text,
    paid_on     date,
    net         numeric(8, 2),
    shipping    numeric(8, 2),
    total       numeric(8, 2)
);
CREATE TEMPORARY TABLE all_invoices (LIKE invoices);
INSERT INTO all_invoices
SELECT id, 'INV-' || upper(left(md5(id::text), 8)), customer_id, issued_on, issued_on + 30,
       CASE WHEN is_paid THEN 'paid' ELSE pg_temp.pick_word('open open void') END,
       CASE WHEN is_paid THEN issued_on + floor(random() * 45)::int END,
       net, shipping, (net + shipping) * CASE WHEN random() < 0.01 THEN 10 ELSE 1 END
FROM (SELECT id, 1 + floor(random() * 2000) AS customer_id,
             date '2026-01-01' + (id - 1) / 30 AS issued_on, random() < 0.7 AS is_paid,
             round((20 + random() * 400)::numeric, 2) AS net,
             round((3 + random() * 12)::numeric, 2) AS shipping
      FROM generate_series(1, 3060) AS id) AS bills
ORDER BY id;
INSERT INTO invoices SELECT * FROM all_invoices WHERE id <= 3000;

CREATE SCHEMA staging;
CREATE TABLE staging.ordinary_load AS SELECT * FROM all_invoices WHERE id BETWEEN 3001 AND 3030;
-- A faulty loader wrote these totals in cents.
CREATE TABLE staging.bad_load AS SELECT * FROM all_invoices WHERE id > 3030;
UPDATE staging.bad_load SET total = (net + shipping) * 100;
COMMIT;

ANALYZE customers, products, orders, invoices;

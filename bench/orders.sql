-- Creates the schema shop, with an empty table of orders and a generator of one day's rows.
-- Each call draws from random(), so a setseed() before it fixes the rows.
DROP SCHEMA IF EXISTS shop CASCADE;
CREATE SCHEMA shop;
CREATE SEQUENCE shop.ids;
CREATE TABLE shop.orders (
    id bigint PRIMARY KEY, ordered_at timestamp, ship_on date, region text, product text, zip text,
    city text, customer text, payment text, due_days int, quantity int, price numeric, total numeric,
    invoice_date text, coupon text, weight_kg float8);

-- One row in 100 has a wrong city. Orders come in during the working day.
CREATE FUNCTION shop.generate_orders(day date, row_count int, card_share float8 DEFAULT 0.6)
RETURNS SETOF shop.orders LANGUAGE sql AS $$
    SELECT nextval('shop.ids'), ordered_at, day + 1 + floor(random() * 5)::int,
           (ARRAY['North', 'South', 'East', 'West'])[1 + zip % 4], 'P-' || 100 + product, (10000 + zip * 37)::text,
           initcap(translate(md5((CASE WHEN random() < 0.01 THEN zip + 7 ELSE zip END / 4)::text), '0123456789', '')),
           initcap(translate(md5(customer::text), '0123456789', 'ghijklmno ')::varchar(8) || ' '
                   || left(translate(md5((-customer)::text), '0123456789', 'pqrstuvwxy'), 4 + customer % 9)),
           CASE WHEN is_card THEN 'card' ELSE 'invoice' END, CASE WHEN NOT is_card THEN 30 END,
           quantity, 4.5 + product * 1.25, quantity * (4.5 + product * 1.25), to_char(day, 'YYYY-MM-DD'),
           CASE WHEN random() < 0.1 THEN 'SAVE' || 10 + floor(random() * 3) * 5 END,
           round(exp(random() * 3)::numeric, 2)
    FROM (SELECT day + interval '8 hours' + (random() + random()) * interval '5 hours' AS ordered_at,
                 floor(random() * 200)::int AS zip, floor(random() ^ 2 * 60)::int AS product,
                 floor(random() * 5000)::int AS customer, random() < card_share AS is_card,
                 1 + floor(random() ^ 2 * 9)::int AS quantity
          FROM generate_series(1, row_count) ORDER BY 1) AS draws
$$;

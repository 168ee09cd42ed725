-- Support tickets. Those of one team say the same in other words.
CREATE EXTENSION ree;
CREATE TABLE tickets (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, team text, subject text);
INSERT INTO tickets (team, subject)
SELECT team, unnest(subjects) FROM (VALUES
    ('accounts', ARRAY['I forgot my password', 'How do I reset my login credentials?',
                       'Cannot sign in, password is rejected', 'Locked out after wrong password attempts']),
    ('billing', ARRAY['My card was charged twice', 'Duplicate payment on my credit card statement',
                      'You billed me two times for one purchase', 'Please refund the double charge']),
    ('shipping', ARRAY['My parcel has not arrived', 'The package is still not delivered',
                       'Delivery is a week late', 'Where is my shipment? It never came']),
    ('printers', ARRAY['The printer keeps jamming', 'Paper gets stuck when printing',
                       'Sheets are crumpled inside the printer', 'Constant paper jam in the tray']),
    ('network', ARRAY['The wifi keeps dropping', 'Wireless connection is unstable',
                      'I lose internet access every few minutes', 'Router disconnects all the time']),
    ('batteries', ARRAY['The battery drains too fast', 'My phone runs out of power in two hours',
                        'Very short battery life', 'Phone will not hold a charge', NULL])
) AS teams (team, subjects);

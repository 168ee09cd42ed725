"""The temporal keys of PostgreSQL 18: PERIOD and WITHOUT OVERLAPS."""

from support import DatabaseTest

TABLES = """
CREATE EXTENSION btree_gist;
CREATE TABLE prices (product int, valid daterange, price int,
                     PRIMARY KEY (product, valid WITHOUT OVERLAPS));
CREATE TABLE sales (product int, valid daterange, price int,
                    FOREIGN KEY (product, PERIOD valid) REFERENCES prices (product, PERIOD valid));
INSERT INTO prices
SELECT i % 50, daterange(date '2024-01-01' + i / 50 * 9, date '2024-01-10' + i / 50 * 9), i
FROM generate_series(0, 199) i;
-- One sale in five has exactly the period of its price. The others lie inside it.
INSERT INTO sales SELECT product, daterange(lower(valid) + days, upper(valid)), price
FROM prices, generate_series(0, 4) days;
"""


class TemporalKeyTest(DatabaseTest):
    def setUp(self) -> None:
        super().setUp()
        if int(self.sql("SHOW server_version_num")) < 180000:
            self.skipTest("needs PostgreSQL 18")
        self.sql(TABLES)

    def test_period_key_is_not_an_equality_join(self) -> None:
        self.sql("SELECT count(*) FROM ree_discover('sales', related => '{prices}')")
        joins = self.sql("SELECT joins FROM ree_runs WHERE ruleset = 'sales'")
        self.assertNotIn("valid", joins)

    def test_export_does_not_reference_key_without_overlaps(self) -> None:
        script = self.sql("""
            SELECT ree_add_rule('sales: (product, valid) REFERENCES prices (product, valid)');
            SELECT ree_export('sales', 'constraints')""")
        self.assertIn("Left out: a foreign key needs a unique constraint on prices", script)

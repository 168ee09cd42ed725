"""The HTML report, in headless Chromium."""

import json
import subprocess
from html import escape, unescape
from typing import Any

from support import SPECIAL_COLUMN, SPECIAL_TEXT, DatabaseTest

# Appended to the page. It opens every disclosure, selects a column, and gives the texts that it
# found to the outer page, whose frame has a phone's width.
INSPECTION_SCRIPT = """<script>
const select = (query) => [...document.querySelectorAll(query)];
const getTexts = (query) => select(query).map((node) => node.textContent);
for (let depth = 0; depth < 3; depth++)
  select("details:not([open]) > summary").forEach((summary) => summary.click());
const seen = {
  verdict: getTexts(".verdict")[0], failures: getTexts(".failure > h3"),
  effects: getTexts(".effects .title"), sections: getTexts("section > h2"),
  words: getTexts(".table .words"), notes: getTexts(".note"), columns: getTexts(".column .name"),
  examples: select(".failure > .evidence tbody tr")
    .map((row) => [...row.cells].map((cell) => cell.textContent)),
  cells: getTexts(".table .examples td"), suspects: getTexts(".suspects td"),
  arcs: select(".arcs .edge").length, references: getTexts(".schema .edge"),
  points: select(".failure > .evidence circle").map((point) => point.getAttribute("class")),
  bands: select(".failure > .evidence .band").filter((band) => band.getBBox().height > 0).length,
  injected: select("#x, #y").length, external: select("[src], [href]:not([href^='#'])").length,
  overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
};
select(".column").find((button) => button.title.startsWith("zip"))?.click();
seen.about_zip = getTexts(".table .title");
parent.document.body.textContent = JSON.stringify(seen);
</script>"""

WATCHED_VISITS = """
CREATE VIEW all_visits AS
SELECT i AS number, date '2020-01-01' + i / 50 AS day, 1 + i % 1000 AS town_id, md5(i::text) AS note
FROM generate_series(0, 1549) i;
CREATE TABLE visits AS SELECT * FROM all_visits WHERE number < 1500;
ALTER TABLE visits ADD FOREIGN KEY (town_id) REFERENCES towns;
SELECT count(*) FROM ree_watch('visits');
INSERT INTO visits SELECT number, day, town_id, NULL FROM all_visits WHERE number >= 1500;
"""


class ReportTest(DatabaseTest):
    def open_report(self, *arguments: str) -> Any:
        report = self.ree("report", *arguments) + INSPECTION_SCRIPT
        page = self.directory / "report.html"
        page.write_text(f'<meta charset="utf-8"><iframe width="360" srcdoc="{escape(report)}">')
        # Chromium has no sandbox for root, and the page is our own.
        command = ["chromium", "--headless", "--no-sandbox", "--disable-background-networking"]
        command += [f"--user-data-dir={self.directory}", "--dump-dom", page.as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True).stdout.decode()
        return json.loads(unescape(dom.split("<body>")[1].split("</body>")[0]))

    def test_shows_rules_examples_suspects_and_history_as_text(self) -> None:
        self.ree("check", "towns")
        self.sql("UPDATE towns SET city = 'Nowhere' WHERE id IN (2, 22, 42)")
        self.ree("check", "towns", status=1)
        seen = self.open_report("towns", "--max-cells", "50", "--max-examples", "4")
        self.assertEqual(seen["verdict"], "1 of 2 checks fails")
        self.assertEqual(seen["failures"], ["townszip -> city"])
        self.assertEqual(seen["examples"][0], ["42", "Z2", "Nowhere", "City 2", "new"])
        self.assertEqual(
            seen["examples"][3], ["9007199254740993", "Z1", SPECIAL_TEXT, "City 1", "known"]
        )
        self.assertIn(SPECIAL_TEXT, seen["words"][1])
        self.assertIn("Note: " + SPECIAL_TEXT, seen["notes"])
        self.assertLessEqual({SPECIAL_TEXT, "City 1"}, set(seen["suspects"]))
        self.assertIn(SPECIAL_COLUMN, seen["columns"])
        self.assertEqual(seen["about_zip"], ["zip -> city"])
        self.assertEqual((seen["arcs"], seen["points"], seen["bands"]), (2, ["", "bad"], 1))
        self.assertEqual((seen["injected"], seen["external"], seen["overflow"]), (0, 0, 0))

    def test_shows_cause_of_failure_first_in_schema(self) -> None:
        self.sql(WATCHED_VISITS)
        seen = self.open_report("--schema", "public")
        self.assertEqual(seen["sections"][:2], ["What failed", "Tables"])
        self.assertRegex(" ".join(seen["sections"][2:]), "^visits.* towns")
        self.assertEqual(seen["failures"], ["visitsNULL rate of note"])
        self.assertEqual(seen["effects"], ["note IS NOT NULL"])
        self.assertEqual(seen["examples"][0], ["2020-01-31", "1500", "501", "NULL", "NOT NULL"])
        self.assertEqual((seen["points"][-2:], seen["bands"]), (["backtest", "bad"], 1))
        self.assertEqual(seen["references"], ["town_id → towns.id"])
        self.assertEqual((seen["suspects"], seen["overflow"]), ([], 0))

    def test_reports_failures_for_dropped_table(self) -> None:
        self.sql("DROP TABLE towns")
        self.assertEqual(self.open_report("towns")["verdict"], "2 of 2 checks fail")

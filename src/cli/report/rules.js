// One rule or load metric: as a line of a list, and in detail with its plot and its example rows.

const METRIC_TITLES = {
  usual_columns: "Columns and their types", usual_volume: "Rows in each load", usual_freshness: "Freshness of",
  usual_duplicates: "Repeated rows", usual_null_rate: "NULL rate of", usual_distribution: "Distribution of",
  usual_combinations: "Combinations of values",
};

const EQUATION_KINDS = ["arithmetic", "aggregate", "derived", "equal", "join", "constant"];

function makeRuleTitle(rule) {
  if (rule.kind !== "metric") return html("code", {}, rule.summary ?? `Rule ${rule.rule_id}`);
  const title = METRIC_TITLES[rule.summary.split("(")[0]] ?? rule.summary;
  return html("span", {}, title, rule.columns.map(({ column }) => [" ", html("code", {}, column)]));
}

// The page shows the cause of a failure by its position instead.
const getDetail = (rule) => rule.detail?.replace(/^Follows from rule \d+\. /, "");

// What a load metric expects of its rows, from the forecast for the load that failed.
function getExpectedOfMetric(rule) {
  const point = rule.history.findLast(({ failed }) => failed);
  if (rule.statistic === "null_share") return "NOT NULL";
  if (!Number.isFinite(point?.expected)) return null;
  const size = SCALES[rule.statistic].format(point.expected);
  return { log_magnitude: `about ${size}`, log_length: `about ${size} characters` }[rule.statistic] ?? null;
}

function makeExampleTable(rule) {
  if (rule.examples.length === 0) return null;
  const isMetric = rule.kind === "metric";
  const subject = isMetric ? rule.columns[0]?.column : rule.expected_subject;
  const rows = rule.examples.map((example) => ({
    ...example,
    cells: new Map([example.row_key, example.identifying_values, example.row_values]
      .flatMap((values) => Object.entries(values ?? {}))),
    expected: isMetric ? getExpectedOfMetric(rule) : example.expected,
  }));
  // The offending value goes last, next to the expected one.
  const names = [...rows[0].cells.keys()].sort((left, right) => (left === subject) - (right === subject));
  const hasExpected = rows.some((row) => row.expected !== null);
  const hasAge = rows.some((row) => row.is_new) && !rows.every((row) => row.is_new);
  const headings = [...names];
  if (hasExpected) headings.push(names.includes(subject) ? "expected" : `expected ${subject}`);
  if (hasAge) headings.push("seen");
  const total = rows.every((row) => row.is_new) ? formatPlural(rule.new_rows, "new offending row")
    : formatPlural(rule.exceptions, "offending row");
  return html("figure", { class: "examples" },
    html("figcaption", {}, `${rows.length} of ${total}`),
    makeTable("rows", headings, rows.map((row) => [
      ...names.map((name) => html("span", { class: name === subject && "bad" }, makeCell(row.cells.get(name)))),
      ...(hasExpected ? [html("span", { class: "good" }, row.expected === null ? "?" : makeCell(row.expected))] : []),
      ...(hasAge ? [row.is_new ? "new" : "known"] : []),
    ])));
}

function makeRuleEvidence(rule) {
  const patterns = rule.tableau.map((constants) => `(${constants.join(", ")})`).join(", ");
  const facts = [
    `Rule ${rule.rule_id}`, rule.kind, rule.decision === "accepted" && "accepted", `status ${rule.status}`,
    rule.kind !== "metric" && rule.confidence !== null &&
      `${formatConfidence(rule.confidence)} confidence on ${formatPlural(rule.covered_rows, "row")}`,
  ];
  return [
    html("div", { class: "evidence" }, drawHistory(rule), makeExampleTable(rule)),
    patterns !== "" && makeNote(`${formatPlural(rule.patterns, "pattern")}: ${patterns}`,
      rule.patterns > rule.tableau.length && ", …"),
    rule.note !== null && html("p", { class: "note" }, `Note: ${rule.note}`),
    makeNote(facts.filter(Boolean).join(" · "), rule.rule && [" · ", html("code", {}, rule.rule)]),
  ];
}

function formatRuleState(rule) {
  if (rule.failed) return rule.new_rows > 0 ? formatPlural(rule.new_rows, "new row") : rule.status;
  if (rule.exceptions > 0) return formatPlural(rule.exceptions, "row");
  return rule.status === "ok" ? "" : rule.status;
}

function makeRuleLine(rule, isOpen = false) {
  const severity = getSeverity([rule]);
  return makeDisclosure("rule", [
    html("span", { class: `dot ${severity}` }),
    html("span", { class: "title" }, makeRuleTitle(rule)),
    html("span", { class: `state ${severity}` }, formatRuleState(rule)),
    html("span", { class: "spark" }, drawSparkline(rule)),
  ], () => html("div", { class: "body" },
    html("p", { class: "words" }, rule.words),
    rule.detail !== null && html("p", { class: severity }, getDetail(rule)),
    makeRuleEvidence(rule)), isOpen);
}

// A failure that no other explains, with the rules that fail because of it.
function makeFailureCard(rule, effects, table) {
  // An equation gives the exact value of a row, which a load metric cannot.
  const equation = effects.find(({ kind, examples }) => EQUATION_KINDS.includes(kind) && examples.length > 0);
  return html("article", { class: "failure" },
    html("h3", {}, html("a", { href: `#${table.anchor}` }, table.label), makeRuleTitle(rule)),
    html("p", { class: "cause" }, getDetail(rule)),
    rule.kind !== "metric" && makeNote(rule.words),
    makeRuleEvidence(rule),
    effects.length > 0 && makeDisclosure("group effects",
      `${formatPlural(effects.length, "more check")} ${effects.length === 1 ? "fails" : "fail"} because of this`,
      () => html("div", {}, effects.map((effect) => makeRuleLine(effect, effect === equation))), effects.length <= 3));
}

// The sections of the page, from an array with the result of ree_report for each rule set: the
// failures by cause, an overview of the tables, and then each table.

const MAX_FAILURE_CARDS = 8; // further failures are collapsed
const MAX_OPEN_GROUP_SIZE = 12;

const hasKnownViolations = (rule) => !rule.failed && rule.exceptions > 0;
const getSchemaPrefix = (name) => /^("([^"]|"")*"|[^."]*)\./.exec(name)?.[0] ?? "";

// Merges the rule sets, and groups their rules by the table whose rows they judge.
function buildModel(reports) {
  const rules = reports.flatMap((report) => report.rules.map((rule) => (
    { columns: [], edges: [], joins: [], table: "Rules that you may not read", ...rule, report })));
  const descriptions = reports.flatMap((report) => report.tables);
  const prefixes = new Set(rules.map((rule) => getSchemaPrefix(rule.table)).filter(Boolean));
  const prefix = prefixes.size === 1 ? [...prefixes][0] : "";
  const getLabel = (name) => (name.startsWith(prefix) ? name.slice(prefix.length) : name);
  const tables = [...groupBy(rules, (rule) => rule.table)].map(([name, own], index) => {
    const matches = descriptions.filter((table) => table.name === name);
    return {
      name, rules: own, label: getLabel(name), anchor: `table-${index}`, columns: matches[0]?.columns ?? [],
      rowCount: matches.find((table) => table.row_count !== null)?.row_count,
      failedCount: own.filter((rule) => rule.failed).length,
      checks: [...new Set(own.map((rule) => rule.report))].flatMap((report) => report.trend)
        .sort((left, right) => new Date(left.at) - new Date(right.at)),
      suspects: reports.flatMap((report) => report.suspects).find((suspects) => suspects.table === name),
    };
  }).sort((left, right) => (right.failedCount > 0) - (left.failedCount > 0) || left.name.localeCompare(right.name));
  const joins = [
    ...descriptions.flatMap((table) => table.joins),
    ...rules.flatMap((rule) => rule.joins.map((join) => ({ ...join, failed: rule.failed }))),
  ];
  const title = tables.length === 1 ? tables[0].name
    : prefix !== "" ? `Schema ${prefix.slice(0, -1)}` : reports.map((report) => report.ruleset).join(", ");
  return { reports, rules, tables, joins, getLabel, title };
}

function makeHeader({ reports, rules, tables, title }) {
  const getTotal = (member) => reports.reduce((sum, report) => sum + report[member], 0);
  const [checkCount, failedCount] = [getTotal("rule_count"), getTotal("failed")];
  const failedTableCount = tables.filter((table) => table.failedCount > 0).length;
  const verdict = failedCount > 0
    ? `${formatCount(failedCount)} of ${formatPlural(checkCount, "check")} ${failedCount === 1 ? "fails" : "fail"}` +
      (tables.length > 1 ? `, in ${failedTableCount} of ${tables.length} tables` : "")
    : checkCount === 0 ? "There is no check" : `No failure in ${formatPlural(checkCount, "check")}`;
  return html("header", {},
    html("div", {}, html("h1", {}, title),
      makeNote(`Database ${reports[0].database} · ${formatTime(reports[0].made_at)}`,
        rules.length < checkCount && ` · ${formatCount(checkCount - rules.length)} checks beyond --max-rules are left out`)),
    html("p", { class: `verdict ${failedCount > 0 ? "bad" : "good"}` }, verdict));
}

function makeFailureSection({ rules, tables }) {
  const failures = groupBy(rules.filter((rule) => rule.failed), (rule) => rule.cause_id ?? rule.rule_id);
  if (failures.size === 0) return null;
  const cards = [...failures.values()].map(([cause, ...effects]) => () =>
    makeFailureCard(cause, effects, tables.find((table) => table.name === cause.table)));
  const rest = cards.splice(MAX_FAILURE_CARDS);
  return html("section", { id: "failures" }, html("h2", {}, "What failed"), cards.map((build) => build()),
    rest.length > 0 && makeDisclosure("group", formatPlural(rest.length, "more failure"),
      () => html("div", {}, rest.map((build) => build()))));
}

function makeOverviewSection({ tables, joins, getLabel }) {
  if (tables.length < 2) return null;
  const formatNonzero = (severity, count) => html("span", { class: severity }, count > 0 ? formatCount(count) : "");
  const graph = drawSchemaGraph(tables, joins, getLabel);
  return html("section", { id: "overview" }, html("h2", {}, "Tables"), html("div", { class: "overview" },
    makeTable("totals", ["table", "rows", "checks", "failed", "with known violations", "saved checks"], tables.map((table) => [
      [html("span", { class: `dot ${getSeverity(table.rules)}` }), html("a", { href: `#${table.anchor}` }, table.label)],
      formatNonzero("", table.rowCount), formatCount(table.rules.length), formatNonzero("bad", table.failedCount),
      formatNonzero("warn", table.rules.filter(hasKnownViolations).length),
      drawStatusStrip(table.checks, 14),
    ])),
    graph && html("figure", {}, graph,
      html("figcaption", {}, "An arrow is a foreign key, or a join of a rule. It is red if that rule fails."))));
}

function getRuleGroup(rule) {
  if (rule.failed) return "Failed";
  if (rule.kind === "metric") return "Load metrics";
  return rule.columns.length > 1 ? "Rules between columns" : "Rules on one column";
}

function makeRuleGroups(rules, isFiltered) {
  const groups = groupBy(rules, getRuleGroup);
  return ["Failed", "Rules between columns", "Rules on one column", "Load metrics"]
    .filter((name) => groups.has(name)).map((name, index) => {
      const members = groups.get(name).sort((left, right) => hasKnownViolations(right) - hasKnownViolations(left));
      const violatedCount = members.filter(hasKnownViolations).length;
      const isOpen = isFiltered || index === 0 || name === "Rules between columns" ||
        rules.length <= MAX_OPEN_GROUP_SIZE;
      return makeDisclosure("group", [
        name, " ", html("span", { class: "faint" }, members.length,
          violatedCount > 0 && ` · ${violatedCount} with known violations`),
      ], () => html("div", {}, members.map((rule) => makeRuleLine(rule))), isOpen);
    });
}

function makeSuspectList({ count, cells, trouble }) {
  const formatKey = (key) => key && Object.entries(key).map((entry) => entry.join(" ")).join(", ");
  return html("div", { class: "suspects" }, html("h3", {}, "Suspect cells"),
    makeNote(trouble ?? (count === 0 ? "None." : `${formatCount(cells.length)} of ${formatCount(count)}, the most probable first.`)),
    cells?.length > 0 && makeTable("rows", ["row", "column", "value", "suggestion", "probability", "evidence"],
      cells.map((cell) => [formatKey(cell.row_key), cell.column_name, cell.value, cell.suggestion,
        formatConfidence(cell.probability), cell.evidence])));
}

function makeTableSection(table, getLabel) {
  let column = null;
  const list = html("div", { class: "list" });
  const selection = html("button", { class: "selection", title: "Show all columns", click: () => graph.clearSelection() });
  const search = html("input", {
    type: "search", placeholder: "Filter by text or kind", "aria-label": `Filter the checks of ${table.label}`,
    input: () => refreshList(),
  });
  const refreshList = () => {
    const text = search.value.toLowerCase();
    const rules = (column?.rules ?? table.rules)
      .filter((rule) => `${rule.summary} ${rule.kind} ${rule.status} ${rule.note ?? ""}`.toLowerCase().includes(text));
    selection.hidden = column === null;
    selection.textContent = `${column?.label} ×`;
    list.replaceChildren(...makeRuleGroups(rules, column !== null || text !== ""));
    if (rules.length === 0) list.append(makeNote("No check matches."));
  };
  const graph = drawColumnGraph(table, getLabel, (node) => { column = node; refreshList(); });
  refreshList();
  return html("section", { id: table.anchor, class: "table" },
    html("h2", {}, table.label, table.failedCount > 0 && makeBadge("bad", `${table.failedCount} failed`),
      html("span", { class: "faint" }, table.rowCount !== undefined && `${formatPlural(table.rowCount, "row")} · `,
        formatPlural(table.rules.length, "check"))),
    html("div", { class: "panes" },
      html("div", {}, makeNote("Select a column to see its checks. An arrow points to the column that a rule concludes."),
        graph.element),
      html("div", {}, html("div", { class: "filters" }, search, selection), list)),
    table.suspects && makeSuspectList(table.suspects));
}

function showReport(reports) {
  const model = buildModel(reports);
  document.title = `${model.title}: ree report`;
  fillElement(document.getElementById("report"), {}, [
    svg("svg", { width: 0, height: 0 }, makeArrowhead("arrow")),
    makeHeader(model), makeFailureSection(model), makeOverviewSection(model),
    model.tables.map((table) => makeTableSection(table, model.getLabel)),
  ]);
}

showReport(JSON.parse(document.getElementById("data").textContent));

// The columns of one table as an arc diagram: a list, with an arc for each pair of columns that
// any rules relate. The names stay legible however many rules there are, and the column under the
// pointer, or the selected one, shows only its own arcs.

const ROW_HEIGHT = 26;
const GUTTER_WIDTH = 96;
const MAX_DISTINCT_ARCS = 60; // more are drawn faintly until a column is picked

const getColumnKey = (table, column) => JSON.stringify([table, column]);

function buildColumnGraph(table) {
  const nodes = new Map();
  const getNode = (tableName, column) => {
    const key = getColumnKey(tableName, column);
    if (!nodes.has(key)) nodes.set(key, { key, tableName, column, rules: [], links: new Map() });
    return nodes.get(key);
  };
  for (const { name, type } of table.columns) getNode(table.name, name).type = type;
  const arcs = [];
  for (const rule of table.rules) {
    for (const used of rule.columns) getNode(used.table, used.column).rules.push(rule);
    for (const edge of rule.edges) {
      const [from, to] = [getNode(edge.from_table, edge.from_column), getNode(edge.to_table, edge.to_column)];
      if (!from.links.has(to)) {
        arcs.push({ ends: [from, to], heads: new Set(), rules: new Set() });
        from.links.set(to, arcs.at(-1));
        to.links.set(from, arcs.at(-1));
      }
      from.links.get(to).heads.add(to);
      from.links.get(to).rules.add(rule);
    }
  }
  return { nodes: [...nodes.values()], arcs };
}

// Lists the connected components, the largest first. Sweeps then move each column towards its
// neighbors, which shortens the arcs.
function orderColumns(nodes) {
  const visited = new Set();
  const collectComponent = (node) => {
    if (visited.has(node)) return [];
    visited.add(node);
    return [node, ...[...node.links.keys()].flatMap(collectComponent)];
  };
  const components = nodes.map(collectComponent).filter((component) => component.length > 1);
  for (const component of components) {
    for (let sweep = 0; sweep < 10; sweep++) {
      component.forEach((node, index) => { node.index = index; });
      const getBarycenter = (node) =>
        [node, ...node.links.keys()].reduce((sum, other) => sum + other.index, 0) / (node.links.size + 1);
      component.sort((left, right) => getBarycenter(left) - getBarycenter(right));
    }
  }
  const ordered = components.sort((left, right) => right.length - left.length).flat();
  ordered.forEach((node, index) => { node.index = index; });
  return ordered;
}

function drawArc(arc, maxSpan) {
  const [y1, y2] = arc.ends.map((node) => (node.index + 0.5) * ROW_HEIGHT);
  const span = Math.abs(y2 - y1) / ROW_HEIGHT;
  const x = GUTTER_WIDTH - 1.3 * (GUTTER_WIDTH - 2) * (span / Math.max(maxSpan, 6)) ** 0.65;
  const getMarker = (node) => arc.heads.has(node) && "url(#arrow)";
  return svg("path", {
    class: `edge ${getSeverity([...arc.rules])}`,
    d: `M${GUTTER_WIDTH},${y1} C${x},${y1} ${x},${y2} ${GUTTER_WIDTH},${y2}`,
    "marker-start": getMarker(arc.ends[0]), "marker-end": getMarker(arc.ends[1]),
  }, svg("title", {}, [...arc.rules].map((rule) => rule.summary).join("\n")));
}

// Calls onSelect with the node that the reader selects, or with null. Returns the element, and a
// function that clears the selection.
function drawColumnGraph(table, getLabel, onSelect) {
  const { nodes, arcs } = buildColumnGraph(table);
  const linked = orderColumns(nodes);
  const unlinked = nodes.filter((node) => node.links.size === 0 && node.tableName === table.name);
  const maxSpan = Math.max(0, ...arcs.map(({ ends }) => Math.abs(ends[0].index - ends[1].index)));
  for (const arc of arcs) arc.element = drawArc(arc, maxSpan);
  let selected = null;
  const highlightColumn = (focus) => {
    for (const { element, ends } of arcs) {
      element.classList.toggle("hidden", focus !== null && !ends.includes(focus));
      element.classList.toggle("focused", ends.includes(focus));
    }
    for (const node of [...linked, ...unlinked]) {
      node.element.classList.toggle("dimmed", focus !== null && node !== focus && !node.links.has(focus));
      node.element.setAttribute("aria-pressed", node === selected);
    }
  };
  const selectColumn = (node) => {
    selected = node;
    highlightColumn(node);
    onSelect(node);
  };
  const makeButton = (node) => {
    node.label = node.tableName === table.name ? node.column : `${getLabel(node.tableName)}.${node.column}`;
    node.element = html("button", {
      class: "column", "aria-pressed": "false",
      title: `${node.label}${node.type ? ` (${node.type})` : ""}: ${formatPlural(node.rules.length, "check")}`,
      click: () => selectColumn(node === selected ? null : node),
      pointerenter: (event) => event.pointerType === "mouse" && highlightColumn(node),
      pointerleave: () => highlightColumn(selected),
    },
    html("span", { class: `dot ${node.rules.length > 0 ? getSeverity(node.rules) : "unchecked"}` }),
    html("span", { class: "name" }, node.label), html("span", { class: "faint" }, node.rules.length));
    return node.element;
  };
  const element = html("div", { class: "columns" },
    linked.length > 0 && html("div", { class: arcs.length > MAX_DISTINCT_ARCS ? "arcs dense" : "arcs" },
      svg("svg", { width: GUTTER_WIDTH, height: linked.length * ROW_HEIGHT }, arcs.map((arc) => arc.element)),
      html("div", {}, linked.map(makeButton))),
    linked.length > 0 && unlinked.length > 0 && makeNote("Not related to another column"),
    html("div", { class: "chips" }, unlinked.map(makeButton)));
  return { element, clearSelection: () => selectColumn(null) };
}

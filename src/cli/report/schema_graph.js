// The graph of the tables, in layers from top to bottom: a table is above those that it refers to.
// An edge has a waypoint in each layer that it crosses, so that it passes between the boxes.

const BOX_HEIGHT = 28;
const LAYER_HEIGHT = 62;

// Returns the nodes by layer. An edge that would close a cycle is drawn upwards.
function assignLayers(nodes, edges) {
  const outgoing = groupBy(edges, (edge) => edge.from);
  const order = [];
  const visited = new Set();
  const visit = (node) => {
    if (visited.has(node)) return;
    visited.add(node);
    outgoing.get(node)?.forEach((edge) => visit(edge.to));
    order.unshift(node);
  };
  nodes.forEach(visit);
  order.forEach((node, index) => Object.assign(node, { index, layer: 0, neighbors: [] }));
  for (const edge of edges) {
    [edge.upper, edge.lower] = edge.from.index < edge.to.index ? [edge.from, edge.to] : [edge.to, edge.from];
  }
  edges.sort((left, right) => left.upper.index - right.upper.index);
  for (const { upper, lower } of edges) lower.layer = Math.max(lower.layer, upper.layer + 1);
  // A table moves down as far as its edges allow, which shortens them.
  for (const [node, own] of [...groupBy(edges, (edge) => edge.upper)].reverse()) {
    node.layer = Math.min(...own.map((edge) => edge.lower.layer)) - 1;
  }
  const layers = [];
  for (const node of order) (layers[node.layer] ??= []).push(node);
  for (const edge of edges) {
    edge.path = [edge.upper];
    for (let layer = edge.upper.layer + 1; layer <= edge.lower.layer; layer++) {
      const next = layer === edge.lower.layer ? edge.lower : { layer, width: 4, neighbors: [] };
      if (next !== edge.lower) (layers[layer] ??= []).push(next);
      next.neighbors.push(edge.path.at(-1));
      edge.path.at(-1).neighbors.push(next);
      edge.path.push(next);
    }
  }
  return layers;
}

// Sets the center x of each node by the barycenter heuristic, and returns the total width.
function positionNodes(layers) {
  const gap = 14;
  const getWidth = (layer) => layer.reduce((sum, node) => sum + node.width + gap, 0);
  const width = Math.max(...layers.flatMap(getWidth));
  const spreadLayer = (layer) => {
    const margin = (width - getWidth(layer)) / (layer.length + 1);
    let x = 0;
    for (const node of layer) {
      node.x = x + margin + (node.width + gap) / 2;
      x += margin + node.width + gap;
    }
  };
  const getBarycenter = (node) => node.neighbors.reduce((sum, other) => sum + other.x, 0) / node.neighbors.length;
  layers.forEach(spreadLayer);
  for (let sweep = 0; sweep < 12; sweep++) {
    layers.forEach((layer) => spreadLayer(layer.sort((left, right) => getBarycenter(left) - getBarycenter(right))));
  }
  return width;
}

function drawReference(edge) {
  const getTop = (node) => 2 + node.layer * LAYER_HEIGHT;
  // An edge meets a box on the side of its other end.
  const getPort = (node, other) => node.x + Math.max(-0.35, Math.min(0.35, (other.x - node.x) / 400)) * node.width;
  const segments = edge.path.slice(1).map((lower, index) => {
    const upper = edge.path[index];
    const [x1, y1, x2, y2] = [getPort(upper, lower), getTop(upper) + BOX_HEIGHT, getPort(lower, upper), getTop(lower)];
    return `${index === 0 ? "M" : "L"}${x1},${y1} C${x1},${y1 + 18} ${x2},${y2 - 22} ${x2},${y2}`;
  });
  return svg("path", {
    class: edge.failed ? "edge bad" : "edge", d: segments.join(" "),
    [edge.upper === edge.from ? "marker-end" : "marker-start"]: "url(#arrow)",
  }, svg("title", {}, [...edge.labels].join("\n")));
}

// `joins` have the members of ree_report, and `failed`. Returns null if no two tables are joined.
function drawSchemaGraph(tables, joins, getLabel) {
  const nodes = new Map();
  const getNode = (name) => {
    const label = truncateText(getLabel(name), 24);
    if (!nodes.has(name)) nodes.set(name, { name, label, width: 20 + 7.4 * label.length });
    return nodes.get(name);
  };
  const crossJoins = joins.filter((join) => join.from_table !== join.to_table);
  const edges = [...groupBy(crossJoins, (join) => JSON.stringify([join.from_table, join.to_table])).values()]
    .map((group) => ({
      from: getNode(group[0].from_table), to: getNode(group[0].to_table),
      failed: group.some((join) => join.failed),
      labels: new Set(group.map((join) => `${join.from_column} → ${getLabel(join.to_table)}.${join.to_column}`)),
    }));
  if (edges.length === 0) return null;
  const layers = assignLayers([...nodes.values()], edges);
  const width = positionNodes(layers);
  const height = (layers.length - 1) * LAYER_HEIGHT + BOX_HEIGHT + 4;
  const drawBox = (node) => {
    const table = tables.find(({ name }) => name === node.name);
    const y = 2 + node.layer * LAYER_HEIGHT;
    return svg(table ? "a" : "g", {
      class: `box ${table ? getSeverity(table.rules) : "faint"}`, href: table ? `#${table.anchor}` : false,
    },
    svg("title", {}, node.name),
    svg("rect", { x: node.x - node.width / 2, y, width: node.width, height: BOX_HEIGHT, rx: 6 }),
    svg("text", { x: node.x, y: y + 18.5, "text-anchor": "middle" }, node.label));
  };
  return html("div", { class: "scroll" },
    svg("svg", { class: "schema", width, viewBox: `0 0 ${width} ${height}`, style: `min-width: ${0.7 * width}px` },
      edges.map(drawReference), [...nodes.values()].map(drawBox)));
}

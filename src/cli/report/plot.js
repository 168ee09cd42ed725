// The history of a rule or load metric: a line over the band of values that pass.

function formatFigure(value) {
  const size = Math.abs(value);
  if (size >= 1e3 && size < 1e6) return formatCount(Math.round(value));
  const notation = size >= 1e15 || (size > 0 && size < 1e-3) ? "scientific" : "compact";
  return value.toLocaleString("en", { notation, maximumSignificantDigits: 3 });
}

const makeShareScale = (label) => ({ label, format: (value) => `${formatFigure(100 * value)}%`, min: 0 });
const makeLogScale = (label) => ({ label, format: (value) => formatFigure(10 ** value) });
const makeCountScale = (label) => ({ label, format: (value) => formatFigure(Math.round(value)), min: 0 });

// By the member `statistic` of a rule.
const SCALES = {
  new_rows: makeCountScale("New offending rows at each check"),
  row_count: makeCountScale("Rows in each load"),
  null_share: makeShareScale("NULLs in each load"),
  placeholder_share: makeShareScale("Zeros and placeholders in each load"),
  variant_share: makeShareScale("Known values in another case or spacing"),
  surge_share: makeShareScale("Share of one formerly rare value"),
  mode_share: makeShareScale("Share of the most frequent value"),
  log_magnitude: makeLogScale("Typical magnitude in each load, log scale"),
  negative_share: makeShareScale("Negative values in each load"),
  fraction_share: makeShareScale("Values with decimals in each load"),
  upper_case_share: makeShareScale("Upper-case values in each load"),
  lower_case_share: makeShareScale("Lower-case values in each load"),
  log_length: makeLogScale("Typical length in each load, log scale"),
  longest_share: makeShareScale("Values of the greatest length"),
  new_shape_share: makeShareScale("Unfamiliar formats in each load"),
  new_value_share: makeShareScale("Unfamiliar values in each load"),
  hour_cosine: { label: "Mean cosine of the time of day", format: formatFigure },
  hour_sine: { label: "Mean sine of the time of day", format: formatFigure },
  log_lag: {
    label: "Typical hours after the arrival, log scale",
    format: (value) => formatFigure(Math.sign(value) * (10 ** Math.abs(value) - 1)),
  },
};

// A load's time is on the clock of the watch's time zone, so it is not converted.
function formatPointTime(point) {
  if (point.at) return formatTime(point.at);
  if (!Number.isFinite(point.local_seconds)) return null;
  return new Date(1000 * point.local_seconds).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });
}

const hasBand = (point) => Number.isFinite(point.high);

function describePoint(point, scale) {
  const limits = Number.isFinite(point.low) ? `${scale.format(point.low)} to` : "up to";
  return [
    formatPointTime(point), point.backtest && "backtest", scale.format(point.value),
    point.rows > 0 && `of ${formatPlural(point.rows, "row")}`,
    hasBand(point) && `passes: ${limits} ${scale.format(point.high)}`,
  ].filter(Boolean).join(" · ");
}

// Returns the domain of the y axis, and the shapes of the plot inside `area`.
function drawSeries(points, scale, area, radius) {
  // A forecast from few loads has a huge band, so only the latest ones extend the axis.
  const values = points.flatMap((point, index) =>
    (index + 3 >= points.length ? [point.value, point.low, point.high] : point.value)).filter(Number.isFinite);
  const min = scale.min ?? Math.min(...values);
  const max = Math.max(...values) > min ? Math.max(...values) : min + 1;
  const step = (area.right - area.left) / points.length;
  const getX = (index) => area.left + step * index;
  const getY = (value) =>
    area.bottom - (area.bottom - area.top) * Math.max(0, Math.min(1, (value - min) / (max - min)));
  const band = points.map((point, index) => !hasBand(point) ? "" :
    `M${getX(index)},${getY(point.high) - 1} h${step} V${getY(point.low ?? min) + 1} h${-step} z`);
  const shapes = [
    svg("path", { class: "band", d: band.join("") }),
    svg("polyline", { points: points.map((point, index) => `${getX(index + 0.5)},${getY(point.value)}`).join(" ") }),
    points.map((point, index) => (radius > 0 || point.failed || points.length === 1) && svg("circle", {
      class: point.failed ? "bad" : point.backtest ? "backtest" : "",
      cx: getX(index + 0.5), cy: getY(point.value), r: point.failed ? radius + 2.2 : radius || 1.5,
    }, svg("title", {}, describePoint(point, scale)))),
  ];
  return { min, max, shapes };
}

// One square for each check.
function drawStatusStrip(checks, maxCount) {
  return html("span", { class: "strip" }, checks.slice(-maxCount).map((check) => html("span", {
    class: check.failed ? "bad" : "good",
    title: `${formatTime(check.at)}: ${check.failed ? "failed" : "passed"}`,
  })));
}

const getPlottedPoints = (rule) => rule.history.filter((point) => Number.isFinite(point.value));

function drawSparkline(rule) {
  const scale = SCALES[rule.statistic];
  if (!scale) return drawStatusStrip(rule.history, 10);
  const points = getPlottedPoints(rule);
  return points.length > 1 && svg("svg", { class: "plot", viewBox: "0 0 90 22", "aria-hidden": true },
    drawSeries(points, scale, { left: 1, right: 88, top: 3, bottom: 19 }, 0).shapes);
}

function drawHistory(rule) {
  const scale = SCALES[rule.statistic];
  if (!scale) {
    return rule.history.length > 1 &&
      html("figure", {}, html("figcaption", {}, "Result of each check"), drawStatusStrip(rule.history, 28));
  }
  const points = getPlottedPoints(rule);
  if (points.length < 2) return null;
  const area = { left: 56, right: 376, top: 10, bottom: 112 };
  const { min, max, shapes } = drawSeries(points, scale, area, 2.2);
  const drawLabel = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const drawGridLine = (y, value) => [
    svg("line", { x1: area.left, x2: area.right, y1: y, y2: y }),
    drawLabel(area.left - 6, y + 4, "end", scale.format(value)),
  ];
  return html("figure", {},
    html("figcaption", {}, scale.label, points.some(hasBand) && html("span", { class: "key" }, "passes")),
    svg("svg", { class: "plot", viewBox: "0 0 380 134", role: "img", "aria-label": scale.label },
      drawGridLine(area.top, max), drawGridLine(area.bottom, min), shapes,
      drawLabel(area.left, 130, "start", formatPointTime(points[0]) ?? `${formatPlural(points.length - 1, "load")} earlier`),
      drawLabel(area.right, 130, "end", formatPointTime(points.at(-1)) ?? "latest")));
}

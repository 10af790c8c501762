// The live charts: one point for each status that arrives, and a gap where none did.

const SECONDS_SHOWN = 120;
// A hidden tab asks for no status. After this long without one, the line is broken off.
const MAX_GAP_SECONDS = 5;
const DIRECTIONS = { read: "--blue", write: "--orange" };
const colour = (name, alpha = "") => () => getComputedStyle(document.body).getPropertyValue(name) + alpha;

function chart(section, valueOf, format, steps) {
  const figures = $(section).appendChild(el("div", { className: "figures" }));
  const holder = $(section).appendChild(el("div"));
  const data = [[], [], []];
  const axis = { stroke: colour("--faint"), font: "11px system-ui", ticks: { show: false }, grid: { stroke: colour("--line"), width: 1 } };
  const clock = seconds => new Date(seconds * 1e3).toLocaleTimeString([], { hour12: false });

  // The figures are those under the pointer, or else the newest.
  const describe = index => show(figures, Object.keys(DIRECTIONS).map((direction, i) => {
    const value = data[i + 1][index ?? data[0].length - 1];
    return el("span", { className: direction }, el("b", {}, value == null ? "–" : format(value)), direction);
  }));
  const plot = new uPlot({
    width: 300, height: 150, legend: { show: false }, cursor: { y: false, drag: { x: false } },
    scales: {
      x: { range: (_, first, last) => [Math.min(data[0][0] ?? 0, (data[0].at(-1) ?? 0) - 30), data[0].at(-1) ?? 0] },
      y: { range: (_, low, high) => [0, Math.max(high * 1.15 || 0, steps[0] * 4)] },
    },
    axes: [
      { ...axis, size: 26, space: 80, grid: { show: false }, values: (_, ticks) => ticks.map(clock) },
      { ...axis, size: 72, incrs: steps, values: (_, ticks) => ticks.map(format) },
    ],
    series: [{}, ...Object.values(DIRECTIONS).map(name => ({ stroke: colour(name), fill: colour(name, "1a"), width: 2, points: { show: false } }))],
    hooks: { setCursor: [self => describe(self.cursor.idx)] },
  }, data, holder);
  new ResizeObserver(() => plot.setSize({ width: holder.clientWidth, height: plot.height })).observe(holder);

  const addPoint = (time, rates) =>
    [time, rates && valueOf(rates.read), rates && valueOf(rates.write)].forEach((value, i) => data[i].push(value));

  // The rates are null if the server gave none.
  return rates => {
    const now = Date.now() / 1e3;
    if (now - data[0].at(-1) > MAX_GAP_SECONDS) addPoint(data[0].at(-1) + 1, null);
    addPoint(now, rates);
    while (data[0][0] < now - SECONDS_SHOWN) data.forEach(series => series.shift());
    plot.setData(data);
    describe(plot.cursor.idx);
  };
}

const DECIMAL_STEPS = [...Array(9).keys()].flatMap(power => [1, 2, 5].map(step => step * 10 ** power));
const BINARY_STEPS = [...Array(30).keys()].map(power => 1024 * 2 ** power);
const charts = [
  chart("#iops", rate => rate.iops, count, DECIMAL_STEPS),
  chart("#throughput", rate => rate.bandwidth, value => bytes(value) + "/s", BINARY_STEPS),
  chart("#latency", rate => rate.iops ? rate.p99_micros : null, micros, DECIMAL_STEPS),
];

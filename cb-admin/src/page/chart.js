// A name's recent calls, as stacked bars under a line that gives their scale.

const CHART_STEPS = 60;
const LAYERS = ["successes", "failures", "rejections"];

/** The first of 1, 2, 5, 10, 20 and so on that is at least `rate`. */
function roundUp(rate) {
  const power = 10 ** Math.floor(Math.log10(rate));
  return [1, 2, 5, 10].map((factor) => factor * power).find((round) => round >= rate);
}

function chartView({ traffic, shadow_traffic }, stepSeconds) {
  const top = roundUp(Math.max(stepSeconds, ...traffic.map(sum), ...shadow_traffic) / stepSeconds);
  const scaled = (calls) => ((100 * calls) / (top * stepSeconds)).toFixed(1);
  const bar = (at, below, calls) =>
    calls ? `M${CHART_STEPS - traffic.length + at} ${100 - scaled(below)}v-${scaled(calls)}h1v${scaled(calls)}z` : "";
  const layer = (kind, bars) => h(`path.${kind}`, { d: bars.join("") });
  const box = { viewBox: `0 0 ${CHART_STEPS} 100`, preserveAspectRatio: "none", role: "img" };
  return h("span.chart", {},
    h("svg", box,
      h("title", {}, `Calls a second over the last ${span(CHART_STEPS * stepSeconds)}, from 0 to ${exact(top)}`),
      LAYERS.map((kind, index) => layer(kind, traffic.map((step, at) => bar(at, sum(step.slice(0, index)), step[index])))),
      layer("shadowed", shadow_traffic.map((calls, at) => bar(at, 0, calls)))),
    h("span.scale", {}, h("span", {}, `${compact(top)}/s`), h("span", {}, "0")));
}

function legendView({ breakers, traffic_step_seconds }) {
  return h("span.legend", {},
    `Last ${(CHART_STEPS * traffic_step_seconds) / 60} min`,
    h("span.successes", {}, "succeeded"), h("span.failures", {}, "failed"), h("span.rejections", {}, "rejected"),
    breakers.some(({ shadow }) => shadow) && h("span.shadowed", {}, "would reject"));
}

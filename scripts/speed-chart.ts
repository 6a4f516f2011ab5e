// Draws the first table of the speed page, so that the figures stand in one place.

const [WIDTH, LEFT, RIGHT, TOP, ROW] = [820, 326, 20, 58, 28];
/** Ratios, on a scale of logarithms. */
const TICKS = [0.5, 1, 2, 5, 10, 20, 50, 100];
const [LEAST, MOST] = [0.5, 120];

const xOf = (ratio: number) =>
  Math.round(LEFT + ((WIDTH - LEFT - RIGHT) * Math.log(ratio / LEAST)) / Math.log(MOST / LEAST));
const ratioIn = (cell = "") => Number(/[\d.]+(?=x)/.exec(cell)?.[0]);
const plain = (markdown: string) => markdown.replaceAll("`", "").replaceAll("&", "&amp;").replaceAll("<", "&lt;");

function rowsOf(page: string) {
  const [, , ...lines] = /^(\|.*\n)+/m.exec(page)?.[0].trim().split("\n") ?? [];
  return lines.map((line) => {
    const [, work = "", , , lead, target] = line.split("|").map((cell) => cell.trim());
    return { work: plain(work), lead: ratioIn(lead), target: ratioIn(target) };
  });
}

const style = `text { font: 13px system-ui, sans-serif; fill: #1c1b19; dominant-baseline: middle }
.soft { fill: #625f59 } .end { text-anchor: end } .middle { text-anchor: middle } .bold { font-weight: 600 }
.page { fill: #fff } .grid { stroke: #e6e3dc } .even { stroke: #625f59 } .target { fill: #1c1b19 }
.met { fill: #5b7cea } .missed { fill: #e8923c }
@media (prefers-color-scheme: dark) { text, .target { fill: #edecea } .soft { fill: #a5a29c } .page { fill: #141416 }
.grid { stroke: #38383d } .even { stroke: #a5a29c } }`;

export function speedChart(page: string): string {
  const rows = rowsOf(page);
  const bottom = TOP + rows.length * ROW;
  const grid = TICKS.map((ratio) => {
    const x = xOf(ratio);
    return `<path class="${ratio === 1 ? "even" : "grid"}" d="M${x} ${TOP - 6}V${bottom}"/><text class="soft middle" x="${x}" y="${bottom + 14}">${ratio}x</text>`;
  });
  const bars = rows.map(({ work, lead, target }, index) => {
    const [y, even, end] = [TOP + index * ROW + ROW / 2, xOf(1), xOf(lead)];
    return [
      `<text class="end" x="${LEFT - 68}" y="${y}">${work}</text>`,
      `<rect class="${lead < target ? "missed" : "met"}" x="${end < even ? Math.min(end, even - 4) : even}" y="${y - 8}" width="${Math.max(4, Math.abs(end - even))}" height="16" rx="2"/>`,
      `<rect class="target" x="${xOf(target) - 1}" y="${y - 11}" width="2" height="22"/>`,
      `<text class="bold end" x="${LEFT - 12}" y="${y}">${lead}x</text>`,
    ].join("");
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${WIDTH} ${bottom + 34}" width="${WIDTH}" role="img">
<title>How many times as fast as the peer</title>
<style>${style}</style>
<rect class="page" width="100%" height="100%"/>
<text class="bold" x="20" y="26">How many times as fast as the peer</text>
<text class="soft end" x="${WIDTH - 20}" y="26">The upright mark is the target. Orange is a miss.</text>
${[...grid, ...bars].join("\n")}
</svg>
`;
}

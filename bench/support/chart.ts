import type { Section } from "./report.ts";

const [width, line, labelWidth, longestBar] = [720, 24, 150, 490];

/** A bar for each contestant's rate, each section on its own scale. The echo is a floor, not a contestant. */
export function chart(sections: Section[]): string {
  const marks: string[] = [];
  let y = 0;
  for (const { title, rows } of sections) {
    const rated = rows.filter((row) => "per second" in row && !row.name.includes("echo"));
    const most = Math.max(...rated.map((row) => Number(row["per second"])));
    if (rated.length === 0) continue;
    y += 1.5 * line;
    marks.push(`<text x="12" y="${y}" font-weight="600">${title}, per second</text>`);
    for (const { name, "per second": rate } of rated) {
      y += line;
      const length = Math.round((longestBar * Number(rate)) / most);
      marks.push(
        `<text x="12" y="${y}">${name}</text>`,
        `<rect x="${labelWidth + 16}" y="${y - 13}" width="${length}" height="17" rx="2" fill="${name.startsWith("Intray") ? "#3558e0" : "#b9bcc6"}"/>`,
        `<text x="${labelWidth + 22 + length}" y="${y}">${rate?.toLocaleString("en")}</text>`,
      );
    }
  }
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${y + line}" font-family="sans-serif" font-size="13">`,
    "<title>Intray beside its peers. Longer is better.</title>",
    '<rect width="100%" height="100%" fill="#fff"/>',
    ...marks,
    "</svg>\n",
  ].join("\n");
}

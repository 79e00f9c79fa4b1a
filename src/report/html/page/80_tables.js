// The tables of totals, and the chips and source lines of what is chosen in them.

const TABLES = [
  {
    title: "Buffers",
    trait: "allocation",
    rows: data.allocations,
    grouping: "site",
    name: bufferName,
    aside: bufferPlace,
    none: "no allocation",
  },
  {
    title: "Host lines",
    trait: "site",
    rows: data.lines,
    grouping: "host_line",
    name: lineName,
    aside: (row) => row.short_name,
    none: "not from host code",
  },
  {
    title: "Kernels and copies",
    trait: "name",
    rows: data.kernels,
    grouping: "kernel",
    name: (row) => row.short_name,
    aside: (row) => counted(row.launches, "launch", "es"),
    none: "no launch",
  },
];

const COLUMNS = [
  ["paging", "paging_ns", durationText],
  ["GPU faults", "gpu_faults", countText],
  ["CPU faults", "cpu_faults", countText],
  ["migrated", "migrated_bytes", bytesText],
];

// A figure for each column. Only a complete recording proves a zero, and the host's first touches are untimed.
function figuresOf(amountOf) {
  const isProven = (key) => facts.complete && !(key === "paging_ns" && amountOf("cpu_faults") > 0);
  return Object.fromEntries(COLUMNS.map(([, key]) => [key, amountOf(key) || (isProven(key) ? 0 : null)]));
}

const summed = (rows) => figuresOf((key) => sumOf(rows, key));

// A table's rows, what no one row owns, and the total: of the whole run, or of what the other filters pick.
function tableFigures({ trait, rows, grouping }, narrowed) {
  if (!narrowed) return [rows, data.remainders.filter((row) => row.grouping === grouping), facts];
  const picked = events.allSeries.filter((series) => matches(series, trait));
  const byRow = grouped(picked, (series) => series[trait]);
  const filtered = rows
    .filter(({ id }) => byRow.has(id) || filter.get(trait) === id)
    .map((row) => ({ ...row, ...summed(byRow.get(row.id) ?? []) }))
    .sort((a, b) => b.paging_ns - a.paging_ns || b.migrated_bytes - a.migrated_bytes);
  return [filtered, [], summed(picked)];
}

function tableCard(table) {
  const narrowed = [...filter.keys()].some((trait) => trait !== table.trait);
  const [listed, remainders, total] = tableFigures(table, narrowed);
  const tableRow = (row, ...first) =>
    element(
      "tr",
      { className: row.id && filter.get(table.trait) === row.id ? "selected" : "" },
      element("td", {}, ...first),
      ...COLUMNS.map(([, key, text]) => element("td", {}, text(row[key]))),
    );
  const name = (row) =>
    events.knows(table.trait) ? filterButton(table.name(row), table.trait, row.id) : table.name(row);
  const rows = listed.map((row) => tableRow(row, name(row), " ", note(table.aside(row), "span")));
  for (const row of remainders) {
    const owner = row.attribution === "none" ? table.none : String(row.attribution).replace("_", " ");
    rows.push(tableRow(row, `(${owner})`));
  }
  const rest = figuresOf((key) => total[key] - sumOf([...listed, ...remainders], key));
  if (Object.values(rest).some((amount) => amount > 0)) rows.push(tableRow(rest, "(the rest)"));
  const headings = [[""], ...COLUMNS].map(([title]) => element("th", { scope: "col" }, title));
  const parts = [
    element("thead", {}, element("tr", {}, ...headings)),
    element("tbody", {}, ...rows),
    element("tfoot", {}, tableRow(total, "Total")),
  ];
  return div(
    "card",
    element("h2", {}, table.title, narrowed && note(" filtered", "span")),
    rows.length === 0 ? note("None.") : div("scroll", element("table", { ariaLabel: table.title }, ...parts)),
  );
}

function showTables() {
  keepingFocus(() =>
    $("tables").replaceChildren(...TABLES.filter((table) => table.rows.length > 0).map(tableCard)),
  );
}

// The search box offers every row of the tables, and takes the first that has the text typed.
function enableSearch() {
  const choices = TABLES.filter(({ trait }) => events.knows(trait)).flatMap(({ trait, rows, name, aside }) =>
    rows.map((row) => ({ text: joined([name(row), aside(row)], " · "), choice: [trait, row.id] })),
  );
  $("names").append(...choices.map(({ text }) => element("option", { value: text })));
  $("search").onchange = ({ target }) => {
    const wanted = target.value.toLowerCase();
    const found =
      choices.find(({ text }) => text.toLowerCase().startsWith(wanted)) ??
      choices.find(({ text }) => text.toLowerCase().includes(wanted));
    if (!wanted || !found) return;
    target.value = "";
    setFilter([found.choice]);
    $("timeline").focus();
  };
}

// What a filter is called, what else there is to say of it, and its place in the source.
function chosen(trait, id) {
  if (trait === "allocation") {
    const row = allocations.get(id);
    return [`buffer ${bufferName(row)}`, bufferSize(row), row];
  }
  if (trait === "site") {
    const row = hostLines.get(id);
    return [`line ${lineName(row)}`, row.short_name, row];
  }
  const launch = trait === "launch" && launches.find(({ series }) => series.launch === id);
  const kernel = kernels.get(trait === "name" ? id : launch?.series.name) ?? {};
  if (trait === "name") return [`kernel ${kernel.short_name}`, `${kernel.name}, first launched at:`, kernel];
  const site = launchSites.get(launch?.series.site) ?? {};
  return [`launch ${id} of ${kernel.short_name ?? "a kernel"}`, kernel.name, site];
}

function showSelection() {
  const chip = (choice) =>
    button(`✕ ${chosen(...choice)[0]}`, () => toggle(...choice), { title: "Remove this filter" });
  keepingFocus(() => $("chips").replaceChildren(...[...filter].map(chip)));
  $("selection").hidden = filter.size === 0;
  if (filter.size === 0) return;
  const [name, about, place] = chosen(...[...filter].at(-1));
  $("selection").replaceChildren(element("h3", {}, name), note(about), sourceBlock(place, 4) ?? "");
}

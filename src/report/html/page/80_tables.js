// The tables of totals, and the chips and source lines of what is chosen in them.

const TABLES = [
  {
    title: "Buffers",
    trait: "allocation",
    rows: data.allocations,
    grouping: "site",
    name: allocationName,
    aside: (row) => `${placeText(row)} id ${row.id}`,
    none: "no allocation",
  },
  {
    title: "Host lines",
    trait: "site",
    rows: data.lines,
    grouping: "host_line",
    name: lineName,
    aside: (row) => row.short_name,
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

// A table's rows with the figures of only those events that the other filters pick.
function filteredRows({ trait, rows }) {
  const allSeries = grouped(
    events.allSeries.filter((series) => matches(series, trait)),
    (series) => series[trait],
  );
  return rows
    .filter(({ id }) => allSeries.has(id) || filter.get(trait) === id)
    .map((row) => {
      const sum = (amountOf) =>
        (allSeries.get(row.id) ?? []).reduce((total, series) => total + amountOf(series), 0) ||
        (facts.complete ? 0 : null);
      const faults = (kind) => sum((series) => (series.kind === kind ? series.events : 0));
      return {
        ...row,
        gpu_faults: faults(GPU_FAULT),
        cpu_faults: faults(CPU_FAULT),
        migrated_bytes: sum((series) => series.bytes),
      };
    })
    .sort((a, b) => b.migrated_bytes - a.migrated_bytes);
}

function tableCard(table) {
  const narrowed = [...filter.keys()].some((trait) => trait !== table.trait);
  const columns = [
    ["paging", "paging_ns", durationText],
    ["GPU faults", "gpu_faults", countText],
    ["CPU faults", "cpu_faults", countText],
    ["migrated", "migrated_bytes", bytesText],
  ].filter(
    ([, key]) => !(narrowed && key === "paging_ns") && !(table.trait === "site" && key === "gpu_faults"),
  );
  const tableRow = (row, ...first) =>
    element(
      "tr",
      { className: row.id && filter.get(table.trait) === row.id ? "selected" : "" },
      element("td", {}, ...first),
      ...columns.map(([, key, text]) => element("td", {}, text(row[key]))),
    );
  const name = (row) =>
    events.knows(table.trait) ? filterButton(table.name(row), table.trait, row.id) : table.name(row);
  const rows = (narrowed ? filteredRows(table) : table.rows).map((row) =>
    tableRow(row, name(row), " ", note(table.aside(row), "span")),
  );
  for (const row of narrowed ? [] : data.remainders.filter(({ grouping }) => grouping === table.grouping)) {
    const owner = row.attribution === "none" ? table.none : String(row.attribution).replace("_", " ");
    rows.push(tableRow(row, `(${owner})`));
  }
  const headings = [[""], ...columns].map(([title]) => element("th", { scope: "col" }, title));
  const parts = [element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows)];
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

// What a filter is called, what else there is to say of it, and its place in the source.
function chosen(trait, id) {
  if (trait === "allocation") {
    const row = allocations.get(id);
    return [`buffer ${allocationName(row)}`, `${bytesText(row.bytes)} at ${row.hex}`, row];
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

function chip([trait, id]) {
  const [name] = chosen(trait, id);
  return button(`✕ ${name}`, () => toggle(trait, id), { title: "Remove this filter" });
}

function showSelection() {
  keepingFocus(() => $("chips").replaceChildren(...[...filter].map(chip)));
  $("selection").hidden = filter.size === 0;
  if (filter.size === 0) return;
  const [name, about, place] = chosen(...[...filter].at(-1));
  const hide = button("Hide", () => {
    $("selection").hidden = true;
  });
  $("selection").replaceChildren(hide, element("h3", {}, name), note(about), sourceBlock(place, 4) ?? "");
}

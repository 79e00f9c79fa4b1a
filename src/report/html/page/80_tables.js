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
    tableRow(row, name(row), " ", element("span", { className: "note" }, table.aside(row))),
  );
  for (const row of narrowed ? [] : data.remainders.filter(({ grouping }) => grouping === table.grouping)) {
    rows.push(
      tableRow(
        row,
        `(${row.attribution === "none" ? table.none : String(row.attribution).replace("_", " ")})`,
      ),
    );
  }
  const head = element(
    "tr",
    {},
    ...["", ...columns.map(([title]) => title)].map((title) => element("th", { scope: "col" }, title)),
  );
  return element(
    "div",
    { className: "card" },
    element("h2", {}, table.title, narrowed && element("span", { className: "note" }, " filtered")),
    rows.length === 0
      ? element("p", { className: "note" }, "None.")
      : element(
          "div",
          { className: "scroll" },
          element(
            "table",
            { ariaLabel: table.title },
            element("thead", {}, head),
            element("tbody", {}, ...rows),
          ),
        ),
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
    return {
      title: `buffer ${allocationName(row)}`,
      about: `${bytesText(row.bytes)} at ${row.hex}`,
      place: row,
    };
  }
  if (trait === "site")
    return {
      title: `line ${lineName(hostLines.get(id))}`,
      about: hostLines.get(id).short_name,
      place: hostLines.get(id),
    };
  const launch = trait === "launch" && launches.find(({ series }) => series.launch === id);
  const kernel = kernels.get(trait === "name" ? id : launch?.series.name) ?? {};
  if (trait === "name")
    return {
      title: `kernel ${kernel.short_name}`,
      about: `${kernel.name}, first launched at:`,
      place: kernel,
    };
  return {
    title: `launch ${id} of ${kernel.short_name ?? "a kernel"}`,
    about: kernel.name,
    place: launchSites.get(launch?.series.site) ?? {},
  };
}

function showSelection() {
  const choices = [...filter].map(([trait, id]) => ({ trait, id, ...chosen(trait, id) }));
  keepingFocus(() =>
    $("chips").replaceChildren(
      ...choices.map(({ trait, id, title }) =>
        element(
          "button",
          { type: "button", title: "Remove this filter", onclick: () => toggle(trait, id) },
          `✕ ${title}`,
        ),
      ),
    ),
  );
  const newest = choices.at(-1);
  $("selection").hidden = !newest;
  if (!newest) return;
  $("selection").replaceChildren(
    element(
      "button",
      {
        type: "button",
        onclick: () => {
          $("selection").hidden = true;
        },
      },
      "Hide",
    ),
    element("h3", {}, newest.title),
    element("p", { className: "note" }, newest.about),
    sourceBlock(newest.place, 4) ?? "",
  );
}

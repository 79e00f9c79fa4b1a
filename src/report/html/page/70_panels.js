// The parts made of text: findings, tables, filter chips and source lines.

function filterButton(text, trait, id) {
  return element("button", { type: "button", className: "link", title: text, key: `${trait} ${id}`, onclick: () => toggle(trait, id) }, text);
}

// Rebuilding part of the page must not cost keyboard users their place.
function keepingFocus(rebuild) {
  const before = document.activeElement;
  const section = before.closest("section");
  rebuild();
  const twin = before.isConnected ? before : [...section?.querySelectorAll("button") ?? []].find(({ key }) => key && key === before.key);
  (twin ?? (section && $("timeline")))?.focus({ preventScroll: true });
}

function sourceBlock({ file, line }, around) {
  const lines = sources.get(file);
  if (!file) return null;
  const block = element("pre", { tabIndex: 0 });
  for (let step = -around; step <= around; step++) {
    if (lines?.[line + step] === undefined) continue;
    const row = element("span", { className: step === 0 ? "here" : "" }, lines[line + step] || " ");
    row.dataset.line = line + step;
    block.append(row);
  }
  const missing = element("p", { className: "note" }, "The profile does not hold this line. Make the page with --source-root to read it.");
  return element("div", {}, element("p", { className: "label" }, `${file}:${line}`), block.hasChildNodes() ? block : missing);
}

const codeBlock = (title, code) => code && element("div", {}, element("p", { className: "label" }, title), element("pre", { className: "plain" }, code));

// Messages put names between backticks.
const withCode = (text) => text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

const proseBlock = (title, text) => text && element("div", {}, element("p", { className: "label" }, title), element("p", {}, ...withCode(String(text))));

function findingCard(finding, index) {
  const [headline, ...rest] = String(finding.message).split("\n");
  const share = finding.share ? `, ${Number((finding.share * 100).toPrecision(2))}% of the run` : "";
  const onclick = () => {
    filter.clear();
    toggle("allocation", finding.allocation_id);
    $("pictures").scrollIntoView();
  };
  return element("details", { className: `card finding${finding.fatal ? " fatal" : ""}`, open: index === 0 || finding.fatal === 1 },
    element("summary", {},
      element("span", { className: "badge" }, (finding.fatal ? "crash: " : "") + String(finding.kind).replaceAll("_", " ")),
      element("h3", {}, ...withCode(headline)),
      finding.cost_ns && element("span", { className: "cost" }, durationText(finding.cost_ns) + share)),
    rest.length > 0 && element("p", {}, ...withCode(rest.join("\n"))),
    element("div", { className: "columns" }, sourceBlock(finding, 2), "query" in finding ? codeBlock("Fix", finding.fix) : proseBlock("What to try", finding.fix),
     
      codeBlock("To check every access", finding.sanitizer_command)),
    element("div", { className: "actions" },
      marksByAllocation.has(finding.allocation_id) && element("button", { type: "button", onclick }, "Show its map"),
      finding.query && element("details", {}, element("summary", { className: "note" }, "The query that shows it"),
        element("pre", { className: "plain" }, finding.query))));
}

function showFindings() {
  const cards = [...data.failures, ...data.findings].map(findingCard);
  const folded = cards.splice(5);
  if (folded.length > 0) cards.push(element("details", {}, element("summary", {}, `${folded.length} more`), ...folded));
  if (facts.findings > data.findings.length) {
    cards.push(element("p", { className: "note" }, `The costliest ${data.findings.length} of ${countText(facts.findings)} findings. uvmprof explain has the rest.`));
  }
  if (cards.length === 0 && facts.allocations > 0) {
    const text = facts.complete ? "No finding: nothing in this run's paging is worth changing." : "No finding, but the recording is not complete enough to rule one out.";
    cards.push(element("div", { className: `card finding${facts.complete ? " healthy" : ""}` }, text));
  }
  $("findings").append(...cards);
}

function showOverview() {
  const [headline, ...remarks] = data.overview;
  document.title = `uvmprof: ${facts.command ?? ""}`;
  $("command").textContent = facts.command;
  Object.assign($("headline"), { textContent: headline.text, className: headline.tone });
  $("overview").append(...remarks.map(({ topic, text, tone }) =>
    element("div", { className: "card" }, element("dt", {}, topic), element("dd", { className: tone }, text))));
}

const TABLES = [
  { title: "Buffers", trait: "allocation", rows: data.allocations, grouping: "site", name: allocationName, aside: (row) => `${placeText(row)} id ${row.id}`, none: "no allocation" },
  { title: "Host lines", trait: "site", rows: data.lines, grouping: "host_line", name: lineName, aside: (row) => row.short_name },
  { title: "Kernels and copies", trait: "name", rows: data.kernels, grouping: "kernel", name: (row) => row.short_name, aside: (row) => counted(row.launches, "launch", "es"), none: "no launch" },
];

// A table's rows with the figures of only those events that the other filters pick.
function filteredRows({ trait, rows }) {
  const owners = grouped(events.owners.filter((owner) => matches(owner, trait)), (owner) => owner[trait]);
  return rows.filter(({ id }) => owners.has(id) || filter.get(trait) === id).map((row) => {
    const sum = (amountOf) => (owners.get(row.id) ?? []).reduce((total, owner) => total + amountOf(owner), 0) || (facts.complete ? 0 : null);
    const faults = (kind) => sum((owner) => (owner.kind === kind ? owner.events : 0));
    return { ...row, gpu_faults: faults(GPU_FAULT), cpu_faults: faults(CPU_FAULT), migrated_bytes: sum((owner) => owner.bytes) };
  }).sort((a, b) => b.migrated_bytes - a.migrated_bytes);
}

function tableCard(table) {
  const narrowed = [...filter.keys()].some((trait) => trait !== table.trait);
  const columns = [["paging", "paging_ns", durationText], ["GPU faults", "gpu_faults", countText], ["CPU faults", "cpu_faults", countText],
    ["migrated", "migrated_bytes", bytesText]].filter(([, key]) => !(narrowed && key === "paging_ns") && !(table.trait === "site" && key === "gpu_faults"));
  const tableRow = (row, ...first) => element("tr", { className: row.id && filter.get(table.trait) === row.id ? "selected" : "" },
    element("td", {}, ...first), ...columns.map(([, key, text]) => element("td", {}, text(row[key]))));
  const name = (row) => (events.knows(table.trait) ? filterButton(table.name(row), table.trait, row.id) : table.name(row));
  const rows = (narrowed ? filteredRows(table) : table.rows).map((row) =>
    tableRow(row, name(row), " ", element("span", { className: "note" }, table.aside(row))));
  for (const row of narrowed ? [] : data.remainders.filter(({ grouping }) => grouping === table.grouping)) {
    rows.push(tableRow(row, `(${row.attribution === "none" ? table.none : String(row.attribution).replace("_", " ")})`));
  }
  const head = element("tr", {}, ...["", ...columns.map(([title]) => title)].map((title) => element("th", { scope: "col" }, title)));
  return element("div", { className: "card" }, element("h2", {}, table.title, narrowed && element("span", { className: "note" }, " filtered")),
    rows.length === 0 ? element("p", { className: "note" }, "None.")
      : element("div", { className: "scroll" }, element("table", { ariaLabel: table.title }, element("thead", {}, head), element("tbody", {}, ...rows))));
}

function showTables() {
  keepingFocus(() => $("tables").replaceChildren(...TABLES.filter((table) => table.rows.length > 0).map(tableCard)));
}

// What a filter is called, what else there is to say of it, and its place in the source.
function chosen(trait, id) {
  if (trait === "allocation") {
    const row = allocations.get(id);
    return { title: `buffer ${allocationName(row)}`, about: `${bytesText(row.bytes)} at ${row.hex}`, place: row };
  }
  if (trait === "site") return { title: `line ${lineName(hostLines.get(id))}`, about: hostLines.get(id).short_name, place: hostLines.get(id) };
  const launch = trait === "launch" && launches.find(({ owner }) => owner.launch === id);
  const kernel = kernels.get(trait === "name" ? id : launch?.owner.name) ?? {};
  if (trait === "name") return { title: `kernel ${kernel.short_name}`, about: `${kernel.name}, first launched at:`, place: kernel };
  return { title: `launch ${id} of ${kernel.short_name ?? "a kernel"}`, about: kernel.name, place: launchSites.get(launch?.owner.site) ?? {} };
}

function showSelection() {
  const choices = [...filter].map(([trait, id]) => ({ trait, id, ...chosen(trait, id) }));
  keepingFocus(() => $("chips").replaceChildren(...choices.map(({ trait, id, title }) =>
    element("button", { type: "button", title: "Remove this filter", onclick: () => toggle(trait, id) }, `✕ ${title}`))));
  const newest = choices.at(-1);
  $("selection").hidden = !newest;
  if (!newest) return;
  $("selection").replaceChildren(
    element("button", { type: "button", onclick: () => { $("selection").hidden = true; } }, "Hide"),
    element("h3", {}, newest.title), element("p", { className: "note" }, newest.about), sourceBlock(newest.place, 4) ?? "");
}

// The parts made of text: the findings and the overview, and what they share with the tables.

function filterButton(text, trait, id) {
  return element(
    "button",
    {
      type: "button",
      className: "link",
      title: text,
      key: `${trait} ${id}`,
      onclick: () => toggle(trait, id),
    },
    text,
  );
}

// Rebuilding part of the page must not cost keyboard users their place.
function keepingFocus(rebuild) {
  const before = document.activeElement;
  const section = before.closest("section");
  rebuild();
  const twin = before.isConnected
    ? before
    : [...(section?.querySelectorAll("button") ?? [])].find(({ key }) => key && key === before.key);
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
  const missing = element(
    "p",
    { className: "note" },
    "The profile does not hold this line. Make the page with --source-root to read it.",
  );
  return element(
    "div",
    {},
    element("p", { className: "label" }, `${file}:${line}`),
    block.hasChildNodes() ? block : missing,
  );
}

const codeBlock = (title, code) =>
  code &&
  element(
    "div",
    {},
    element("p", { className: "label" }, title),
    element("pre", { className: "plain" }, code),
  );

// Messages put names between backticks.
const withCode = (text) =>
  text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));

const proseBlock = (title, text) =>
  text &&
  element(
    "div",
    {},
    element("p", { className: "label" }, title),
    element("p", {}, ...withCode(String(text))),
  );

function findingCard(finding, index) {
  const [headline, ...rest] = String(finding.message).split("\n");
  const share = finding.share ? `, ${Number((finding.share * 100).toPrecision(2))}%` : "";
  const runs = finding.runs > 1 ? `, in the worst of ${countText(finding.runs)} runs` : "";
  const onclick = () => {
    filter.clear();
    toggle("allocation", finding.allocation_id);
    $("pictures").scrollIntoView();
  };
  return element(
    "details",
    { className: `card finding${finding.fatal ? " fatal" : ""}`, open: index === 0 || finding.fatal === 1 },
    element(
      "summary",
      {},
      element(
        "span",
        { className: "badge" },
        (finding.fatal ? "crash: " : "") + String(finding.kind).replaceAll("_", " "),
      ),
      element("h3", {}, ...withCode(headline)),
      finding.cost_ns &&
        element(
          "span",
          { className: "cost", title: "Its cost, and that as a share of the time since CUDA started" },
          durationText(finding.cost_ns) + share + runs,
        ),
    ),
    rest.length > 0 && element("p", {}, ...withCode(rest.join("\n"))),
    element(
      "div",
      { className: "columns" },
      sourceBlock(finding, 2),
      "query" in finding ? codeBlock("Fix", finding.fix) : proseBlock("What to try", finding.fix),

      codeBlock("To check every access", finding.sanitizer_command),
    ),
    element(
      "div",
      { className: "actions" },
      marksByAllocation.has(finding.allocation_id) &&
        element("button", { type: "button", onclick }, "Show its map"),
      finding.query &&
        element(
          "details",
          {},
          element("summary", { className: "note" }, "The query that shows it"),
          element("pre", { className: "plain" }, finding.query),
        ),
    ),
  );
}

function showFindings() {
  const cards = [...data.failures, ...data.findings].map(findingCard);
  const folded = cards.splice(5);
  if (folded.length > 0)
    cards.push(element("details", {}, element("summary", {}, `${folded.length} more`), ...folded));
  if (facts.findings > data.findings.length) {
    cards.push(
      element(
        "p",
        { className: "note" },
        `The costliest ${data.findings.length} of ${countText(facts.findings)} findings. uvmprof explain has the rest.`,
      ),
    );
  }
  if (cards.length === 0 && facts.allocations > 0) {
    const text = facts.complete
      ? "No finding: nothing in this run's paging is worth changing."
      : "No finding, but the recording is not complete enough to rule one out.";
    cards.push(element("div", { className: `card finding${facts.complete ? " healthy" : ""}` }, text));
  }
  $("findings").append(...cards);
}

function showOverview() {
  const [headline, ...remarks] = data.overview;
  document.title = `uvmprof: ${facts.command ?? ""}`;
  $("command").textContent = facts.command;
  Object.assign($("headline"), { textContent: headline.text, className: headline.tone });
  $("overview").append(
    ...remarks.map(({ topic, text, tone }) =>
      element(
        "div",
        { className: "card" },
        element("dt", {}, topic),
        element("dd", { className: tone }, text),
      ),
    ),
  );
}

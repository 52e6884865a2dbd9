// The page of `gangway ui`. It asks for its view's data every second, and changes only what differs, so focus and
// selection stay. Names and messages only ever become text nodes.

/**
 * @typedef {Record<string, string>} Quantities
 * @typedef {Record<string, number>} ResourceSeconds
 * @typedef {{earliest: string, latest: string} | null} Start
 * @typedef {{namespace: string, kind: string, name: string, isRun?: boolean}} Who
 * @typedef {{flavor: string, resource: string, nominal: string, used: string, borrowed: string, free: string}} Quota
 * @typedef {Who & {position: number | null, priority: number | null, since: string, reason: string, expectedStart: Start}} Waiter
 * @typedef {{name: string, cohort: string, order: string, starvationLimit: string | null, fault: string, localQueues: string[],
 *   quota: Quota[], holders: (Who & {holds: Quantities})[], heldElsewhere: Quantities, line: Waiter[]}} Queue
 * @typedef {Who & {created: string, state: string, reason: string}} Brief
 * @typedef {{uid: string, name: string, inGang: boolean, state: string, created: string, started: string | null,
 *   ended: string | null, requeues: number, message: string}} Attempt
 * @typedef {{waited: number, requeues: number, held: ResourceSeconds, lost: ResourceSeconds}} Cost
 * @typedef {Who & {uid: string, created: string, ended: string | null, state: string, steps: Attempt[],
 *   waits: {subject: string, message: string, since: string}[],
 *   lines: {clusterQueue: string, position: number | null, expectedStart: Start}[],
 *   receipt: (Cost & {queues: string[], partial: boolean}) | null}} Run
 * @typedef {Cost & {namespace: string, runs: number, partial: number} & Record<string, unknown>} UsageRow
 * @typedef {Node | string | number | null | false} Child
 */

const PAGE_ROWS = 100;
const UNITS = {
  m: 1e-3,
  k: 1e3,
  M: 1e6,
  G: 1e9,
  T: 1e12,
  P: 1e15,
  Ki: 2 ** 10,
  Mi: 2 ** 20,
  Gi: 2 ** 30,
  Ti: 2 ** 40,
  Pi: 2 ** 50,
};

const view = /** @type {HTMLElement} */ (document.getElementById("view"));
const problems = /** @type {HTMLElement} */ (document.getElementById("problems"));
const scope = /** @type {HTMLElement} */ (document.getElementById("scope"));
const filter = /** @type {HTMLInputElement} */ (document.getElementById("filter"));

// The address has all of the page's state, so it can be shared: #/runs?filter=train

function place() {
  const [path = "", query = ""] = location.hash.slice(2).split("?");
  return { path: path || "queues", options: new URLSearchParams(query) };
}

/** @param {Record<string, string>} changes An empty value removes the option. */
function addressWith(changes) {
  const { path, options } = place();
  for (const [key, value] of Object.entries(changes)) value ? options.set(key, value) : options.delete(key);
  return `#/${path}${options.size ? `?${options}` : ""}`;
}

/** @param {string[]} texts Each word of the filter must be in one of them. */
function matches(...texts) {
  const all = texts.join(" ").toLowerCase();
  return filter.value
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

// Elements.

/** @param {string} tag @param {Record<string, string>} attributes @param {Child[]} children */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(
    ...children
      .filter((child) => child !== null && child !== false && child !== "")
      .map((child) => (child instanceof Node ? child : String(child))),
  );
  return made;
}

/** Makes the children of `shown` like those of `wanted`. @param {Element} shown @param {Element} wanted */
function update(shown, wanted) {
  const fresh = [...wanted.childNodes];
  while (shown.childNodes.length > fresh.length) shown.lastChild?.remove();
  fresh.forEach((node, index) => {
    const old = shown.childNodes[index];
    if (!old) shown.append(node);
    else if (old instanceof Element && node instanceof Element && old.cloneNode().isEqualNode(node.cloneNode()))
      update(old, node);
    else if (!old.isEqualNode(node)) old.replaceWith(node);
  });
}

/** @param {string} text */
const note = (text) => element("p", { class: "faint" }, text);
/** @param {string} state */
const stateOf = (state) => element("span", { class: state.toLowerCase() }, state);

/** @template Item @param {Item[]} items @param {string[]} headings @param {(item: Item) => Child[]} cellsOf */
function table(items, headings, cellsOf) {
  const most = Number(place().options.get("rows")) || PAGE_ROWS;
  const rows = items
    .slice(0, most)
    .map((item) =>
      element(
        "tr",
        {},
        ...cellsOf(item).map((cell, column) => element("td", { "data-label": headings[column] ?? "" }, cell)),
      ),
    );
  const head = element(
    "thead",
    {},
    element("tr", {}, ...headings.map((heading) => element("th", { scope: "col" }, heading))),
  );
  const more = element("a", { href: addressWith({ rows: String(most * 4) }) }, "Show more");
  return element(
    "div",
    {},
    element("table", {}, head, element("tbody", {}, ...rows)),
    items.length > most && element("p", {}, `${most} of ${items.length} shown. `, more),
  );
}

/** @param {string} label @param {[kind: string, from: number, to: number][]} spans As parts of the whole width. */
function track(label, spans) {
  const bars = spans
    .filter(([, from, to]) => to >= from)
    .map(([kind, from, to]) => {
      const bar = element("div", { class: `bar ${kind}` });
      bar.style.left = `${(100 * Math.min(from, 0.995)).toFixed(1)}%`;
      bar.style.width = `${(100 * (to - from)).toFixed(1)}%`;
      return bar;
    });
  return element("div", { class: "track", role: "img", "aria-label": label }, ...bars);
}

/** @param {Who} who */
function linkTo(who) {
  if (who.isRun === false)
    return element("span", {}, `${who.kind} ${who.name} `, element("span", { class: "faint" }, "(not Gangway's)"));
  return element(
    "a",
    { href: `#/runs/${[who.namespace, who.kind, who.name].map(encodeURIComponent).join("/")}` },
    who.name,
  );
}

// Words.

/** @param {number} milliseconds */
function duration(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m${seconds % 60}s`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)}h${Math.floor(seconds / 60) % 60}m`;
  return `${Math.floor(seconds / 86400)}d${Math.floor(seconds / 3600) % 24}h`;
}

/** @param {string} time */
const age = (time) => duration(Date.now() - Date.parse(time));

/** @param {Start} start */
function startWords(start) {
  if (!start) return "unknown";
  const [earliest, latest] = [Date.parse(start.earliest) - Date.now(), Date.parse(start.latest) - Date.now()];
  if (latest <= 0) return "overdue";
  return earliest <= 0 ? `within ${duration(latest)}` : `in ${duration(earliest)} to ${duration(latest)}`;
}

/** @param {string} quantity */
function amountOf(quantity) {
  const unit = /** @type {keyof typeof UNITS} */ (quantity.replace(/^[\d.]+/, ""));
  return Number.parseFloat(quantity) * (UNITS[unit] ?? 1);
}

/** @param {string} resource */
const isBytes = (resource) => /^(memory|ephemeral-storage|hugepages-)/.test(resource);
/** @param {number} value */
const rounded = (value) =>
  value.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 });

/** @param {string} resource @param {string} quantity */
function quantityWords(resource, quantity) {
  const amount = amountOf(quantity);
  if (!isBytes(resource) || amount === 0) return rounded(amount);
  const unit = /** @type {const} */ (["Ti", "Gi"]).find((each) => amount >= UNITS[each]) ?? "Mi";
  return rounded(amount / UNITS[unit]) + unit;
}

/** @param {Quantities} quantities */
const holdingWords = (quantities) =>
  Object.entries(quantities)
    .map(([resource, quantity]) => `${quantityWords(resource, quantity)} ${resource}`)
    .join(", ");

/** @param {ResourceSeconds} amounts */
function hourWords(amounts) {
  const words = Object.entries(amounts).map(([resource, amount]) =>
    isBytes(resource) ? `${rounded(amount / 3600 / UNITS.Gi)}Gi ${resource}` : `${rounded(amount / 3600)} ${resource}`,
  );
  return words.join(", ") || "none";
}

const COST_HEADINGS = ["Waited", "Requeues", "Hours held", "Hours lost"];
/** @param {Cost} cost */
const costCells = (cost) => [duration(cost.waited * 1000), cost.requeues, hourWords(cost.held), hourWords(cost.lost)];

// Views.

/** @param {Quota} quota */
function quotaCells(quota) {
  const [nominal, used] = [amountOf(quota.nominal), amountOf(quota.used)];
  const whole = Math.max(nominal, used) || 1;
  /** @type {[string, number, number][]} */
  const spans = [
    ["used", 0, Math.min(used, nominal) / whole],
    ["waiting", nominal / whole, used / whole],
  ];
  const amounts = [quota.nominal, quota.used, quota.borrowed, quota.free].map((each) =>
    quantityWords(quota.resource, each),
  );
  return [
    quota.flavor,
    quota.resource,
    ...amounts,
    track(
      `${amounts[1]} of ${amounts[0]} used`,
      spans.filter(([, from, to]) => to > from),
    ),
  ];
}

/** @param {Queue} queue */
function queueSection(queue) {
  const own = [queue.name, queue.cohort, ...queue.localQueues];
  const holders = queue.holders.filter((each) => matches(...own, each.namespace, each.name));
  const line = queue.line.filter((each) => matches(...own, each.namespace, each.name, each.reason));
  if (!matches(...own) && holders.length + line.length === 0) return null;
  const terms = [
    `Order: ${queue.order}`,
    queue.starvationLimit && `starvation limit: ${queue.starvationLimit}`,
    queue.cohort && `cohort: ${queue.cohort}`,
  ];
  const elsewhere = holdingWords(queue.heldElsewhere);
  return element(
    "section",
    { "aria-label": `Queue ${queue.name}` },
    element("h2", {}, queue.name),
    note(queue.quota.length ? terms.filter(Boolean).join(", ") : "Its quota is not known."),
    queue.fault && element("p", { class: "failed" }, `It admits nothing: ${queue.fault}`),
    queue.quota.length > 0 &&
      table(queue.quota, ["Flavor", "Resource", "Quota", "Used", "Borrowed", "Free", "Use"], quotaCells),
    element("h3", {}, `Holding (${holders.length})`),
    holders.length > 0 &&
      table(holders, ["Name", "Namespace", "Holds"], (each) => [
        linkTo(each),
        each.namespace,
        holdingWords(each.holds),
      ]),
    elsewhere && note(`Others, which are not shown, hold ${elsewhere}.`),
    element("h3", {}, `Waiting (${line.length})`),
    line.length > 0 &&
      table(line, ["Position", "Name", "Namespace", "Priority", "Waited", "Start", "Reason"], (each) => [
        each.position ?? "-",
        linkTo(each),
        each.namespace,
        each.priority ?? "-",
        age(each.since),
        startWords(each.expectedStart),
        each.reason,
      ]),
  );
}

/** @param {string} otherwise */
const nothing = (otherwise) =>
  element("section", {}, note(filter.value.trim() ? "Nothing matches the filter." : otherwise));

/** @param {{queues: Queue[]}} data */
function queuesView({ queues }) {
  const sections = queues.map(queueSection).filter((each) => each !== null);
  return sections.length
    ? sections
    : [nothing("There are no queues here. Create a ClusterQueue, and a LocalQueue that points to it.")];
}

/** @param {{runs: Brief[]}} data */
function runsView({ runs }) {
  const shown = runs.filter((run) => matches(run.namespace, run.kind, run.name, run.state, run.reason));
  if (shown.length === 0) return [nothing("There are no runs in a namespace that has opted in.")];
  const cells = (/** @type {Brief} */ run) => [
    linkTo(run),
    run.namespace,
    stateOf(run.state),
    age(run.created),
    run.reason,
  ];
  return [
    element(
      "section",
      {},
      element("h2", {}, `Runs (${shown.length})`),
      table(shown, ["Name", "Namespace", "State", "Age", "Reason"], cells),
    ),
  ];
}

const naturally = new Intl.Collator("en", { numeric: true });

/** The attempts of the run that is shown, by their pods' UIDs. A requeue deletes a pod, and its attempt stays here. */
const seen = { run: "", attempts: /** @type {Map<string, Attempt>} */ (new Map()) };

/** @param {Run} run */
function attemptsByStep(run) {
  if (seen.run !== run.uid) Object.assign(seen, { run: run.uid, attempts: new Map() });
  const present = new Set(run.steps.map((each) => each.uid));
  for (const gone of seen.attempts.values()) {
    if (present.has(gone.uid) || gone.ended) continue;
    gone.ended = new Date().toISOString();
    // Its pod went before its end was seen, so it may have been stopped or have succeeded.
    if (gone.started) gone.state = "Gone";
  }
  for (const each of run.steps) seen.attempts.set(each.uid, each);
  /** @type {Map<string, Attempt[]>} */
  const steps = new Map();
  for (const each of seen.attempts.values()) steps.set(each.name, [...(steps.get(each.name) ?? []), each]);
  /** @param {Attempt[]} attempts */
  const key = (attempts) => `${attempts[0]?.created} ${attempts[0]?.name}`;
  return [...steps.values()].sort((one, other) => naturally.compare(key(one), key(other)));
}

/** @param {Run} run */
function timeline(run) {
  const begin = Date.parse(run.created);
  const end = run.ended ? Date.parse(run.ended) : Date.now();
  const at = (/** @type {string | null} */ time) =>
    Math.min(1, ((time ? Date.parse(time) : end) - begin) / Math.max(1000, end - begin));
  const lastOf = (/** @type {Attempt[]} */ attempts) => /** @type {Attempt} */ (attempts.at(-1));
  const steps = attemptsByStep(run).filter((attempts) => matches(lastOf(attempts).name, lastOf(attempts).state));
  if (steps.length === 0)
    return note(
      filter.value.trim()
        ? "No step matches the filter."
        : "It has no pods. They are not made yet, or have been deleted.",
    );
  const length = (/** @type {string} */ from, /** @type {string | null} */ to) =>
    duration((to ? Date.parse(to) : end) - Date.parse(from));
  return table(
    steps,
    ["Step", "State", "Waited", "Ran", "Requeues", `Timeline of ${duration(end - begin)}`],
    (attempts) => {
      const last = lastOf(attempts);
      /** @type {[string, number, number][]} */
      const spans = attempts.map((each) => ["waiting", at(each.created), at(each.started ?? each.ended)]);
      for (const each of attempts)
        if (each.started) spans.push([each.state.toLowerCase(), at(each.started), at(each.ended)]);
      const [waited, ran] = [
        length(last.created, last.started ?? last.ended),
        last.started ? length(last.started, last.ended) : "-",
      ];
      const title = element(
        "span",
        { title: last.message },
        last.name,
        last.inGang && element("span", { class: "faint" }, " in a gang"),
      );
      return [title, stateOf(last.state), waited, ran, last.requeues, track(`waited ${waited}, ran ${ran}`, spans)];
    },
  );
}

/** @param {Run} run */
function runView(run) {
  const receipt = run.receipt;
  return [
    element(
      "section",
      {},
      element("h2", {}, run.name),
      element(
        "p",
        {},
        stateOf(run.state),
        element("span", { class: "faint" }, ` ${run.kind} in ${run.namespace}, submitted ${age(run.created)} ago`),
      ),
      ...run.waits.map((wait) =>
        element("p", {}, element("strong", {}, `${wait.subject}: `), `${wait.message} (${age(wait.since)})`),
      ),
      ...run.lines.map((line) =>
        element(
          "p",
          {},
          `In the line of ${line.clusterQueue}: position ${line.position ?? "not known yet"}, start ${startWords(line.expectedStart)}`,
        ),
      ),
    ),
    element(
      "section",
      {},
      element("h2", {}, "Steps"),
      note("Hatched bars are waiting, and solid bars are running."),
      timeline(run),
    ),
    element(
      "section",
      { "aria-label": "Receipt" },
      element("h2", {}, "Receipt"),
      receipt
        ? table([receipt], ["Queues", ...COST_HEADINGS], (each) => [
            each.queues.join(", ") || "none",
            ...costCells(each),
          ])
        : note(run.ended ? "It has none." : "It gets one when it has ended."),
      Boolean(receipt?.partial) &&
        note("It is partial: Gangway missed a part of the run, so the true figures are higher."),
    ),
  ];
}

/** @param {string} label @param {string} option @param {string[]} values The first is the default. */
function choices(label, option, values) {
  const chosen = place().options.get(option) ?? values[0];
  const links = values.map((value) =>
    element(
      "a",
      { href: addressWith({ [option]: value }), ...(value === chosen && { "aria-current": "true" }) },
      value,
    ),
  );
  return element("nav", { "aria-label": label }, element("span", { class: "faint" }, label), ...links);
}

/** @param {{by: string, usage: UsageRow[]}} data */
function usageView({ by, usage }) {
  const names = [...new Set(["namespace", by])];
  const shown = usage.filter((row) => matches(...names.map((each) => String(row[each]))));
  const headings = [...names.map((each) => each.charAt(0).toUpperCase() + each.slice(1)), "Runs", ...COST_HEADINGS];
  const cells = (/** @type {UsageRow} */ row) => [
    ...names.map((each) => String(row[each])),
    row.partial ? `${row.runs} (${row.partial} partial)` : row.runs,
    ...costCells(row),
  ];
  return [
    element(
      "section",
      {},
      element("h2", {}, "Usage"),
      note("From the receipts of the runs that still exist."),
      choices("By", "by", ["queue", "namespace", "origin", "run"]),
      choices("Since", "since", ["ever", "1d", "7d", "30d"]),
    ),
    shown.length
      ? element("section", {}, table(shown, headings, cells))
      : nothing("No run has a receipt. A run gets one when it ends."),
  ];
}

// Keeping it up to date.

function source() {
  const { path, options } = place();
  return path === "usage" ? `usage/${options.get("by") ?? "queue"}/${options.get("since") ?? "ever"}` : path;
}

/** @type {{source: string, data: unknown}} */
let loaded = { source: "", data: null };

function draw() {
  const { path } = place();
  for (const link of document.querySelectorAll("header a")) {
    if (`#/${path}`.startsWith(link.getAttribute("href") ?? "")) link.setAttribute("aria-current", "page");
    else link.removeAttribute("aria-current");
  }
  document.title = `${path.split("/").at(-1)} - Gangway`;
  if (loaded.source !== source()) return;
  const show = { queues: queuesView, runs: runsView, usage: usageView }[path] ?? runView;
  const missing = element(
    "section",
    {},
    note(path.startsWith("runs/") ? "There is no such run. It may have been deleted." : "There is no such page."),
  );
  update(view, element("main", {}, ...(loaded.data ? show(/** @type {never} */ (loaded.data)) : [missing])));
}

async function load() {
  const wanted = source();
  let troubles = ["The connection to gangway ui is lost, so this may be out of date. The page goes on trying."];
  try {
    const answer = await (await fetch(`api/${wanted}`, { signal: AbortSignal.timeout(10_000) })).json();
    if (wanted === source()) loaded = { source: wanted, data: answer.data };
    scope.textContent = answer.namespace ? `Namespace ${answer.namespace}` : "All namespaces";
    troubles = answer.problems;
  } catch {
    // The last data stays, under the message.
  }
  update(problems, element("div", {}, ...troubles.map((each) => element("p", {}, each))));
  draw();
}

async function follow() {
  try {
    if (!document.hidden) await load();
  } finally {
    setTimeout(follow, 1000);
  }
}

filter.addEventListener("input", () => {
  history.replaceState(null, "", addressWith({ filter: filter.value }));
  draw();
});
addEventListener("hashchange", (event) => {
  filter.value = place().options.get("filter") ?? "";
  if (event.oldURL.split("?")[0] !== event.newURL.split("?")[0]) view.focus();
  load();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filter) return;
  event.preventDefault();
  filter.focus();
});
filter.value = place().options.get("filter") ?? "";
follow();

// The page of `gangway ui`. It asks for its view's data every second, and changes only what differs, so focus and
// selection stay. Names and messages only ever become text nodes.

/**
 * @typedef {Record<string, string>} Quantities
 * @typedef {Record<string, number>} ResourceSeconds
 * @typedef {{earliest: string, latest: string} | null} Start
 * @typedef {{namespace: string, kind: string, name: string, isRun?: boolean}} Who
 * @typedef {{flavor: string, resource: string, nominal: string, used: string, borrowed: string, free: string}} Quota
 * @typedef {{expectedStart: Start, startsAfter: {run: string | null, since: string, orAnother: boolean, late: boolean} | null}} Forecast
 * @typedef {Who & Forecast & {position: number | null, priority: number | null, since: string, reason: string}} Waiter
 * @typedef {{name: string, cohort: string, order: string, starvationLimit: string | null, fault: string, localQueues: string[],
 *   quota: Quota[], holders: (Who & {holds: Quantities})[], heldElsewhere: Quantities, line: Waiter[]}} Queue
 * @typedef {Who & {created: string, state: string, outcome: string | null, reason: string}} Brief
 * @typedef {{uid: string, name: string, item?: string, inGang?: boolean, state: string, created: string,
 *   started: string | null, ended: string | null, requeues?: number, message: string, preemptor: string}} Attempt
 * @typedef {{waited: number, requeues: number, held: ResourceSeconds, lost: ResourceSeconds}} Cost
 * @typedef {Who & {uid: string, created: string, ended: string | null, state: string, steps: Attempt[],
 *   waits: {subject: string, message: string, since: string}[],
 *   outcome: string | null, message: string, cancelledBy: string | null, cancelledByKind?: string,
 *   failedSteps: {name: string, exitCode: number | null, message: string}[], failedStepCount: number,
 *   lines: (Forecast & {clusterQueue: string, position: number | null})[],
 *   receipt: (Cost & {queues: string[], partial: boolean}) | null}} Run
 * @typedef {Cost & {namespace: string, runs: number, partial: number} & Record<string, unknown>} UsageRow
 * @typedef {{by: string, usage: UsageRow[], days: {day: string, held: ResourceSeconds}[], caveats: string[], error?: string}} Usage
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

/** What the last answer said. While answers fail, `cutOff` has the time of the last good one, and clocks stand still. */
const link = { namespace: "", cutOff: 0, lastAnswer: 0 };
const now = () => link.cutOff || Date.now();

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
const stateOf = (state) => element("span", { class: state.toLowerCase().replace(" ", "-") }, state);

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
const age = (time) => duration(now() - Date.parse(time));

/** @param {Forecast} forecast */
function startWords({ expectedStart: start, startsAfter: after }) {
  if (after) {
    const who = after.run ? `run ${after.run}` : "a run of another namespace";
    const [late, other] = [after.late ? "later than expected, " : "", after.orAnother ? ", or after another" : ""];
    return `${late}after ${who}, which has run for ${age(after.since)}${other}`;
  }
  if (!start) return "unknown";
  const [earliest, latest] = [Date.parse(start.earliest) - now(), Date.parse(start.latest) - now()];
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
  const named = queue.holders.filter((each) => matches(...own, each.namespace, each.name));
  const line = queue.line.filter((each) => matches(...own, each.namespace, each.name, each.reason));
  if (!matches(...own) && named.length + line.length === 0) return null;
  // Whoever looks for a run that waits wants to see what it waits for.
  const holders = line.length > 0 ? queue.holders : named;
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
        startWords(each),
        each.reason,
      ]),
  );
}

/** @param {string} otherwise */
const nothing = (otherwise) =>
  element("section", {}, note(filter.value.trim() ? "Nothing matches the filter." : otherwise));

const onlyHere = () =>
  link.namespace ? ` This page shows only namespace ${link.namespace}; start gangway ui with -A to see all.` : "";

/** @param {{queues: Queue[]}} data */
function queuesView({ queues }) {
  const sections = queues.map(queueSection).filter((each) => each !== null);
  return sections.length
    ? sections
    : [nothing(`There are no queues here. Create a ClusterQueue, and a LocalQueue that points to it.${onlyHere()}`)];
}

/** @param {{runs: Brief[]}} data */
function runsView({ runs }) {
  const shown = runs.filter((run) => matches(run.namespace, run.kind, run.name, run.outcome ?? run.state, run.reason));
  if (shown.length === 0) return [nothing(`There are no runs in a namespace that has opted in.${onlyHere()}`)];
  const cells = (/** @type {Brief} */ run) => [
    linkTo(run),
    run.namespace,
    stateOf(run.outcome ?? run.state),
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

/** The attempts of each step stand together, the first one first. @param {Run} run */
function attemptsOf(run) {
  if (seen.run !== run.uid) Object.assign(seen, { run: run.uid, attempts: new Map() });
  const present = new Set(run.steps.map((each) => each.uid));
  for (const gone of seen.attempts.values()) {
    if (present.has(gone.uid) || gone.ended) continue;
    gone.ended = new Date(now()).toISOString();
    // Its pod went before its end was seen, so it may have been stopped or have succeeded.
    if (gone.state !== "Stopped") gone.state = gone.started ? "Gone" : "Not run";
  }
  for (const each of run.steps) seen.attempts.set(each.uid, { ...seen.attempts.get(each.uid), ...each });
  const byAge = [...seen.attempts.values()].sort((one, other) => naturally.compare(one.created, other.created));
  const key = (/** @type {Attempt[]} */ attempts) => `${attempts[0]?.created} ${attempts[0]?.name}`;
  /** @type {Map<string, Attempt[]>} */
  const steps = new Map();
  for (const each of byAge) steps.set(each.name, [...(steps.get(each.name) ?? []), each]);
  return [...steps.values()].sort((one, other) => naturally.compare(key(one), key(other))).flatMap(joinWaits);
}

/** A pod that is made again while it waits is the same attempt. @param {Attempt[]} pods */
function joinWaits(pods) {
  /** @type {(Attempt & {number: number})[]} */
  const attempts = [];
  for (const pod of pods) {
    const waited = attempts.at(-1)?.state === "Not run" ? attempts.pop() : undefined;
    attempts.push({ ...pod, created: waited?.created ?? pod.created, number: attempts.length + 1 });
  }
  return attempts;
}

/** @param {Run} run @param {Attempt} attempt */
function causeOf(run, attempt) {
  const [kind, name] = attempt.preemptor.split("/");
  if (!kind || !name) return attempt.message;
  const [before, ...after] = attempt.message.split(`run ${name}`);
  return element("span", {}, `${before}run `, linkTo({ namespace: run.namespace, kind, name }), after.join(""));
}

/** @param {Run} run */
function timeline(run) {
  const begin = Date.parse(run.created);
  const end = run.ended ? Date.parse(run.ended) : now();
  const at = (/** @type {string | null} */ time) =>
    Math.min(1, ((time ? Date.parse(time) : end) - begin) / Math.max(1000, end - begin));
  const attempts = attemptsOf(run).filter((each) => matches(each.name, each.item ?? "", each.state));
  if (attempts.length === 0)
    return note(
      filter.value.trim()
        ? "No step matches the filter."
        : "It has no pods. They are not made yet, or have been deleted.",
    );
  const length = (/** @type {string} */ from, /** @type {string | null} */ to) =>
    duration((to ? Date.parse(to) : end) - Date.parse(from));
  const headings = ["Step", "Attempt", "State", "Waited", "Ran", "Cause", `Timeline of ${duration(end - begin)}`];
  return table(attempts, headings, (each) => {
    const started = each.state === "Not run" ? null : each.started;
    /** @type {[string, number, number][]} */
    const spans = [["waiting", at(each.created), at(started ?? each.ended)]];
    if (started) spans.push([each.state.toLowerCase(), at(started), at(each.ended)]);
    const [waited, ran] = [length(each.created, started ?? each.ended), started ? length(started, each.ended) : "-"];
    const isIndex = each.name.includes(`(${each.item})`);
    const notes = [!isIndex && each.item, each.inGang && "in a gang"].filter(Boolean).join(", ");
    const title = element("span", {}, each.name, notes && element("span", { class: "faint" }, ` ${notes}`));
    const bars = track(`waited ${waited}, ran ${ran}`, spans);
    return [title, each.number, stateOf(each.state), waited, ran, causeOf(run, each), bars];
  });
}

/** @param {Run} run */
function outcomeOf(run) {
  const { namespace, cancelledBy: name, cancelledByKind: kind } = run;
  const more = run.failedStepCount - run.failedSteps.length;
  return [
    name && element("p", {}, "Cancelled by run ", kind ? linkTo({ namespace, kind, name }) : name),
    run.message && element("p", {}, run.message),
    run.failedSteps.length > 0 &&
      table(run.failedSteps, ["Failed step", "Exit code", "Message"], (each) => [
        each.name,
        each.exitCode ?? "-",
        each.message,
      ]),
    more > 0 && note(`${more} more have failed.`),
  ];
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
        stateOf(run.outcome ?? run.state),
        element("span", { class: "faint" }, ` ${run.kind} in ${run.namespace}, submitted ${age(run.created)} ago`),
      ),
      ...outcomeOf(run),
      ...run.waits.map((wait) =>
        element("p", {}, element("strong", {}, `${wait.subject}: `), `${wait.message} (${age(wait.since)})`),
      ),
      ...run.lines.map((line) =>
        element(
          "p",
          {},
          `In the line of ${line.clusterQueue}: position ${line.position ?? "not known yet"}, start ${startWords(line)}`,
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

/** A column for each day, from the first on which anything was held. @param {Usage["days"]} days @param {string} resource */
function dailyChart(days, resource) {
  const DAY = 86_400_000;
  const held = new Map(days.map((each) => [Date.parse(each.day), each.held[resource] ?? 0]));
  const most = Math.max(...held.values());
  const columns = [];
  for (let day = Math.min(...held.keys()); day <= Math.max(now(), ...held.keys()); day += DAY) {
    const amount = held.get(day) ?? 0;
    const label = `${new Date(day).toISOString().slice(0, 10)}: ${hourWords({ [resource]: amount })} hours`;
    const column = element("div", { class: "column used", role: "img", "aria-label": label, title: label });
    column.style.height = `${((100 * amount) / most).toFixed(1)}%`;
    columns.push(column);
  }
  return element(
    "div",
    {},
    element("h3", {}, `Hours of ${resource} by day`),
    note(`From ${days[0]?.day}, in UTC. The highest is ${hourWords({ [resource]: most })}.`),
    element("div", { class: "columns" }, ...columns),
  );
}

/** @param {Usage} data */
function usageView({ by, usage, days, caveats, error }) {
  const menus = [
    choices("By", "by", ["queue", "namespace", "origin", "user", "run"]),
    choices("Since", "since", ["ever", "1d", "7d", "30d"]),
  ];
  const heading = element("h2", {}, "Usage");
  if (error) return [element("section", {}, heading, element("p", { class: "failed" }, error), ...menus)];
  const resources = [...new Set(days.flatMap((each) => Object.keys(each.held)))].sort();
  const names = [...new Set(["namespace", by])];
  const shown = usage.filter((row) => matches(...names.map((each) => String(row[each]))));
  const headings = [...names.map((each) => each.charAt(0).toUpperCase() + each.slice(1)), "Runs", ...COST_HEADINGS];
  const cells = (/** @type {UsageRow} */ row) => [
    ...names.map((each) => String(row[each])),
    row.partial ? `${row.runs} (${row.partial} partial)` : row.runs,
    ...costCells(row),
  ];
  return [
    element("section", {}, heading, note("Totals are kept for 92 days."), ...caveats.map(note), ...menus),
    shown.length
      ? element("section", {}, table(shown, headings, cells))
      : nothing("No run has waited or held anything."),
    resources.length > 0 && element("section", {}, ...resources.map((each) => dailyChart(days, each))),
  ];
}

// Keeping it up to date.

function source() {
  const { path, options } = place();
  return path === "usage" ? `usage/${options.get("by") ?? "queue"}/${options.get("since") || "ever"}` : path;
}

/** @type {{source: string, data: unknown}} */
let loaded = { source: "", data: null };

/** @param {string} path */
function missing(path) {
  const [kind, namespace] = path.split("/");
  const isElsewhere = link.namespace && namespace !== link.namespace;
  const words = isElsewhere
    ? `That run is in another namespace.${onlyHere()}`
    : "There is no such run. It may have been deleted.";
  return element("section", {}, note(kind === "runs" ? words : "There is no such page."));
}

function draw() {
  const { path } = place();
  for (const tab of document.querySelectorAll("header a")) {
    if (`#/${path}`.startsWith(tab.getAttribute("href") ?? "")) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
  document.title = `${path.split("/").at(-1)} - Gangway`;
  if (loaded.source !== source()) return;
  const show = { queues: queuesView, runs: runsView, usage: usageView }[path] ?? runView;
  const focused = view.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  update(view, element("main", {}, ...(loaded.data ? show(/** @type {never} */ (loaded.data)) : [missing(path)])));
  // A link is made anew when its row moves.
  if (focused && document.activeElement?.getAttribute("href") !== focused)
    [...view.querySelectorAll("a")]
      .find((each) => each.getAttribute("href") === focused)
      ?.focus({ preventScroll: true });
}

async function load() {
  const wanted = source();
  let troubles = ["The connection to gangway ui is lost, so this may be out of date. The page goes on trying."];
  try {
    const answer = await (await fetch(`api/${wanted}`, { signal: AbortSignal.timeout(10_000) })).json();
    if (wanted === source()) loaded = { source: wanted, data: answer.data };
    scope.textContent = answer.namespace ? `Namespace ${answer.namespace}` : "All namespaces";
    troubles = answer.problems;
    link.namespace = answer.namespace;
    if (!answer.isCutOff) link.lastAnswer = Date.now();
    link.cutOff = answer.isCutOff ? link.lastAnswer : 0;
  } catch {
    // The last data stays, under the message.
    link.cutOff = link.lastAnswer;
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
  if (event.oldURL.split("?")[0] !== event.newURL.split("?")[0]) {
    view.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  load();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target === filter) return;
  event.preventDefault();
  filter.focus();
});
filter.value = place().options.get("filter") ?? "";
follow();

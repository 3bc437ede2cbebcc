// Keeps the address bar, the controls and the cards in step. The server writes all of the HTML.

const address = () => new URLSearchParams(location.search);
const token = new URLSearchParams({ token: address().get("token") });
const cards = [...document.querySelectorAll("[data-card]")];
const pageTitle = document.title;
// A change to the first of these makes the others meaningless.
const resets = {
  q: ["phrase", "at", "page"], by: ["per", "date_format", "at", "page"], per: ["at", "page"],
  date_format: ["at", "page"], case: ["page"], split: ["page"],
};

function go(changes) {
  const state = address();
  for (const [name, value] of changes) value ? state.set(name, value) : state.delete(name);
  if (`?${state}` !== location.search) history.pushState(null, "", `?${state}`);
  show();
}

function change(controls) {
  go(controls.flatMap(({ name, type, checked, value }) => {
    const given = type === "checkbox" ? (checked ? "1" : "") : value.trim();
    if (given === (address().get(name) ?? "")) return [];
    return [[name, given], ...(resets[name] ?? []).map((other) => [other, ""])];
  }));
}

function show() {
  const state = address(), search = state.get("q");
  document.title = search ? `${search} · ${pageTitle}` : pageTitle;
  for (const control of document.querySelectorAll("[data-default]")) {
    const value = state.get(control.name) ?? control.dataset.default;
    if (control.type === "checkbox") control.checked = Boolean(value);
    else if (control.shown !== value) control.value = control.shown = value;
  }
  for (const part of document.querySelectorAll("[data-when]")) {
    part.hidden = (part.dataset.when === "search") !== Boolean(search);
  }
  for (const card of cards) {
    const used = [...state].filter(([name]) => card.dataset.uses.split(" ").includes(name));
    const url = `cards/${card.dataset.card}?${token}&${new URLSearchParams(used.sort())}`;
    if (card.closest("[hidden]")) forget(card);
    else if (card.url !== url) load(card, url);
  }
}

function forget(card) {
  card.loading?.abort();
  card.url = null;
}

async function load(card, url) {
  forget(card);
  const { signal } = card.loading = new AbortController();
  card.url = url;
  card.ariaBusy = "true";
  try {
    const response = await fetch(url, { signal });
    if (!response.ok) throw new Error(response.statusText);
    const html = await response.text();
    const focused = card.contains(document.activeElement) && document.activeElement.id;
    const wasOpen = card.querySelector("details")?.open;
    for (const chart of card.querySelectorAll(".chart")) chart.drawn?.finalize();
    card.style.minHeight = `${card.offsetHeight}px`;
    card.innerHTML = html;
    if (wasOpen) card.querySelector("details")?.setAttribute("open", "");
    if (focused) (document.getElementById(focused) ?? card).focus({ preventScroll: true });
    await drawCharts(card);
  } catch (error) {
    if (signal.aborted) return;
    card.url = null;
    card.replaceChildren(Object.assign(document.createElement("p"), {
      className: "notice", textContent: `No answer came (${error.message}). Is lmstore explore still running?`,
    }));
  }
  card.style.minHeight = "";
  if (!signal.aborted) card.ariaBusy = "false";
}

function showPassages() {
  const card = document.querySelector("[data-card=contexts]");
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: "nearest" });
}

// A newly published store is shown without being asked for.
async function watch(known) {
  const version = document.hidden ? known : await (await fetch(`version?${token}`)).text();
  if (known && version !== known) {
    cards.forEach(forget);
    show();
  }
  setTimeout(watch, 3000, version);
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  change([...event.target.elements].filter((control) => control.name));
});
document.addEventListener("change", ({ target }) => {
  if (target.matches("select, [type=checkbox]")) target.form.requestSubmit();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='?']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const changes = new URLSearchParams(link.search), searchBefore = address().get("q");
  go(changes);
  if (address().get("q") !== searchBefore) scrollTo(0, 0);
  else if (changes.get("at")) showPassages();
});
document.addEventListener("point", ({ detail }) => {
  if (!detail.phrase_id) return;
  go([["phrase", detail.phrase_id], ["at", `=${detail.key}`], ["page", ""]]);
  showPassages();
});
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, textarea")) {
    event.preventDefault();
    document.getElementById("q").select();
  } else if (event.key === "Enter" && event.target.matches("textarea") && !event.isComposing) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});
addEventListener("popstate", show);
show();
watch().catch(() => {});

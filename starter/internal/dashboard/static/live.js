// Keeps the page current, and posts its forms. The server makes all the HTML;
// what this script itself writes is only ever textContent.
"use strict";

const main = document.querySelector("main");
const trouble = document.getElementById("trouble");
const toast = document.getElementById("toast");
const unreachable = "The dashboard does not answer. Run `baton dashboard` again.";

// holdsTyping reports whether a node has words that a person has not sent.
function holdsTyping(node) {
  return [...(node.querySelectorAll?.("textarea") ?? [])].some((field) => field.value !== field.defaultValue);
}

// patch makes old look like next, and leaves alone what is the person's: the text
// in a field, what is unfolded, a form that is being sent, and its reply.
function patch(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.matches("textarea, output, [aria-busy]")) return;
  for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, next);
}

// patchChildren pairs children by ID, or else in order by name. One that is gone from
// the page stays, marked as stale, for as long as it holds what a person has typed.
function patchChildren(old, next) {
  const key = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
  const spare = Map.groupBy(old.childNodes, key);
  const pairs = [...next.childNodes].map((node) => [spare.get(key(node))?.shift(), node]);
  const gone = new Set([...spare.values()].flat());
  for (const node of gone) {
    if (holdsTyping(node)) node.classList.add("stale");
    else node.remove();
  }
  let place = old.firstChild;
  for (const [mine, theirs] of pairs) {
    while (gone.has(place)) place = place.nextSibling;
    if (mine) patch(mine, theirs);
    // A field that is moved loses the focus, so the others move around it.
    if (mine && (mine === place || mine.contains(document.activeElement))) place = mine.nextSibling;
    else old.insertBefore(mine ?? theirs, place);
  }
}

// ask returns a response that is OK, or throws what to tell the person.
async function ask(url, options) {
  const response = await fetch(url, options).catch(() => Promise.reject(new Error(unreachable)));
  if (response.ok) return response;
  const json = response.headers.get("Content-Type")?.includes("json");
  const message = json ? (await response.json()).message : await response.text();
  throw new Error(message.charAt(0).toUpperCase() + message.slice(1));
}

let timer;
let latest = 0;

// refresh rests four times as long as it took, so a busy engine is asked less often.
async function refresh() {
  clearTimeout(timer);
  if (main.hasAttribute("data-still") || document.hidden) return;
  const turn = ++latest;
  const began = performance.now();
  let page, problem;
  try {
    page = new DOMParser().parseFromString(await (await ask(location.href)).text(), "text/html");
  } catch (error) {
    problem = error.message;
  }
  if (turn !== latest) return;
  trouble.hidden = !problem;
  trouble.textContent = problem ? `This page is not up to date. ${problem}` : "";
  if (page) {
    const atEnd = scrollY > 0 && innerHeight + scrollY >= document.documentElement.scrollHeight - 4;
    document.title = page.title;
    patch(main, page.querySelector("main"));
    if (atEnd && document.getElementById("transcript")) scrollTo(scrollX, document.documentElement.scrollHeight);
  }
  timer = setTimeout(refresh, Math.min(15000, Math.max(1500, 4 * (performance.now() - began))));
}

let toastTimer;

function announce(message) {
  clearTimeout(toastTimer);
  toast.textContent = message;
  toast.hidden = !message;
  // A message of several lines has warnings, and stays until it is clicked.
  if (!message?.includes("\n")) toastTimer = setTimeout(announce, 5000);
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const question = event.submitter?.dataset.confirm;
  if (form.hasAttribute("aria-busy") || (question && !confirm(question))) return;
  const output = form.querySelector("output");
  const body = new URLSearchParams(new FormData(form, event.submitter));
  output.textContent = "";
  form.setAttribute("aria-busy", "true");
  try {
    const reply = await (await ask(form.getAttribute("action"), { method: "POST", body })).json();
    if (reply.version) {
      const { version, text } = form.elements;
      const typed = text.value; // The person may have gone on typing.
      [version.value, text.defaultValue, text.value] = [reply.version, body.get("text"), typed];
    } else {
      form.reset();
    }
    if (reply.location) {
      sessionStorage.setItem("message", reply.message);
      location.assign(reply.location);
    } else {
      announce(reply.message);
    }
  } catch (error) {
    output.textContent = error.message;
  }
  form.removeAttribute("aria-busy");
  refresh();
});

// Ctrl-Enter sends a form, unless it has a choice to make, such as approve or reject.
document.addEventListener("keydown", (event) => {
  const buttons = event.target.form?.querySelectorAll("button");
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && buttons?.length === 1) buttons[0].click();
});
addEventListener("beforeunload", (event) => {
  if ([...main.querySelectorAll(".editor")].some(holdsTyping)) event.preventDefault();
});
document.addEventListener("visibilitychange", refresh);
toast.addEventListener("click", () => announce());

announce(sessionStorage.getItem("message"));
sessionStorage.removeItem("message");
timer = setTimeout(refresh, 1500);

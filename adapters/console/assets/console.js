// Keeps the part of a page with the id "current" up to date. Nothing else needs a script.
"use strict";

const toggle = document.getElementById("live");
const current = document.getElementById("current");
const interval = 3000;
let live = true;

function show(label) {
  toggle.textContent = label;
  toggle.setAttribute("aria-pressed", label === "Live");
}

// Nothing moves under someone who is choosing a link or selecting text.
function inUse() {
  return current.contains(document.activeElement) || current.querySelector("tr:hover, a:hover, button:hover") || !getSelection().isCollapsed;
}

async function refresh() {
  const response = await fetch(location.href, { redirect: "manual" });
  if (response.type === "opaqueredirect" || response.status === 403) {
    location.reload(); // the session has ended, or its roles have changed
    return;
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.getElementById("current").childNodes;
  if (live && !inUse()) current.replaceChildren(...fresh);
}

async function keepUp() {
  if (live && !document.hidden) {
    const label = await refresh().then(() => "Live", () => "Reconnecting");
    if (live) show(label);
  }
  setTimeout(keepUp, interval);
}

if (toggle) {
  toggle.hidden = false;
  toggle.addEventListener("click", () => {
    live = !live;
    show(live ? "Live" : "Held");
  });
  setTimeout(keepUp, interval);
}

// Browsers can keep even an uncacheable page for the Back button, real values and all.
addEventListener("pageshow", (event) => {
  if (event.persisted) {
    document.body.replaceChildren();
    location.reload();
  }
});

const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Inside a frame, as in MLflow's viewer, a link to an anchor does nothing by itself.
for (const link of all("nav a[href^='#']")) {
  link.addEventListener("click", event => {
    event.preventDefault();
    document.querySelector(link.getAttribute("href")).scrollIntoView();
  });
}

// The index is there only while the page is in its own folder.
const back = document.getElementById("back");
if (decodeURIComponent(location.pathname).replace(/index\.html$/, "").endsWith(`/reports/${back.dataset.folder}/`)) {
  back.href = "../index.html";
  back.hidden = false;
}

for (const link of all("a.png")) link.href = link.closest("figure").querySelector("img").src;

// A frame may not download, so it shows a file's text instead.
if (window.top !== window) {
  const dialog = document.querySelector("dialog");
  for (const link of all("a[download]")) {
    link.addEventListener("click", event => {
      event.preventDefault();
      const bytes = () => Uint8Array.from(atob(link.href.split(",")[1]), character => character.charCodeAt(0));
      dialog.querySelector("strong").textContent = link.download;
      dialog.querySelector("pre").textContent = link.href.startsWith("data:text")
        ? new TextDecoder().decode(bytes())
        : "This viewer cannot download. The file is among the run's artifacts, beside this page.";
      dialog.showModal();
    });
  }
  dialog.querySelector("button").addEventListener("click", () => dialog.close());
}

for (const head of all("th:has(button)")) {
  head.addEventListener("click", () => {
    const body = head.closest("table").tBodies[0];
    const direction = head.ariaSort === "ascending" ? -1 : 1;
    const text = row => row.cells[head.cellIndex].textContent;
    const value = row => parseFloat(text(row).replace(/^< .*/, "0").replace(/^\[|,(?=\d)/g, ""));
    const byNumber = (a, b) => isNaN(value(a)) - isNaN(value(b)) || direction * (value(a) - value(b)) || 0;
    const byText = (a, b) => direction * text(a).localeCompare(text(b), undefined, {numeric: true});
    for (const other of head.parentNode.cells) other.ariaSort = null;
    head.ariaSort = direction > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort(head.className === "number" ? byNumber : byText));
  });
}

// On paper a wide table is set in parts, and nothing stays folded.
let folded = [];
addEventListener("beforeprint", () => {
  folded = all("details:not([open])");
  for (const details of folded) details.open = true;
  for (const table of all("table[data-parts]:not(.split)")) {
    for (const columns of JSON.parse(table.dataset.parts)) {
      const part = document.createElement("table");
      part.className = "printed";
      for (const row of table.rows) {
        const section = row.parentNode === table.tHead ? part.createTHead() : part.tBodies[0] ?? part.createTBody();
        section.insertRow().append(...columns.map(column => row.cells[column].cloneNode(true)));
      }
      table.parentNode.append(part);
    }
    table.classList.add("split");
  }
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
  for (const part of all(".printed")) part.remove();
  for (const table of all(".split")) table.classList.remove("split");
});

for (const picker of all(".picker")) {
  const {datasets, scores, signs} = JSON.parse(picker.querySelector("script").textContent);
  const [first, second, metric] = all("select", picker);
  const show = () => {
    const sign = signs[metric.value];
    const rows = scores[metric.value]
      .map((row, i) => ({name: datasets[i], a: row[first.selectedIndex], b: row[second.selectedIndex]}))
      .filter(row => row.a !== null && row.b !== null)
      .map(row => ({...row, lead: sign * (row.a - row.b)}))
      .sort((x, y) => y.lead - x.lead);
    const widest = Math.max(...rows.map(row => Math.abs(row.lead))) || 1;
    const count = side => rows.filter(row => Math.sign(row.lead) === side).length;
    picker.querySelector("output").textContent = `A wins ${count(1)}, ties ${count(0)} and loses ${count(-1)}.`;
    const body = picker.querySelector("tbody");
    body.replaceChildren();
    for (const {name, a, b, lead} of rows) {
      const line = body.insertRow();
      [name, a.toFixed(3), b.toFixed(3), (a > b ? "+" : "") + (a - b).toFixed(3)].forEach((text, column) => {
        Object.assign(line.insertCell(), {textContent: text, className: column ? "number" : "short"});
      });
      const bar = line.insertCell().appendChild(document.createElement("span"));
      bar.className = lead < 0 ? "bar behind" : "bar";
      bar.style.width = `${8 * Math.abs(lead) / widest}rem`;
    }
  };
  second.selectedIndex = 1;
  picker.addEventListener("change", show);
  show();
}

const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const inFrame = window.top !== window;

// Inside a frame, as in MLflow's viewer, a link to an anchor does nothing by itself.
if (inFrame) {
  for (const link of all("a[href^='#']")) {
    link.addEventListener("click", event => {
      event.preventDefault();
      history.pushState(null, "");
      document.querySelector(link.getAttribute("href")).scrollIntoView();
    });
  }
}

// The index is there only while the page is in its own folder.
const back = document.getElementById("back");
if (decodeURIComponent(location.pathname).replace(/index\.html$/, "").endsWith(`/reports/${back.dataset.folder}/`)) {
  back.href = "../index.html";
  back.hidden = false;
}

for (const link of all("a.png")) link.href = link.closest("figure").querySelector("img").src;

// A figure that had to shrink to fit grows to its own size at a tap.
for (const picture of all(".picture")) {
  const image = picture.querySelector("img");
  const button = picture.parentNode.querySelector(".enlarge");
  const toggle = () => {
    const enlarged = picture.classList.toggle("enlarged");
    button.textContent = enlarged ? "fit" : "enlarge";
  };
  button.addEventListener("click", toggle);
  picture.addEventListener("click", event => {
    if (!picture.matches(".shrunk")) return;
    const tapped = event.offsetX / image.width;
    toggle();
    picture.scrollLeft = tapped * image.width - picture.clientWidth / 2;
  });
  new ResizeObserver(() => {
    picture.classList.toggle("shrunk", picture.clientWidth < image.getAttribute("width"));
  }).observe(picture);
}

// Several columns that name a row share their room by the length of their names.
// Each stops beside the one before it, as long as the other columns keep some room.
const MOST_PINNED = 0.65;
for (const table of all("table:has(.key + .key)")) {
  const keys = all("th.key", table).map(head => head.cellIndex);
  const longest = keys.map(key => Math.max(1, ...all("tbody tr", table).map(row => row.cells[key].textContent.length)));
  const total = longest.reduce((sum, length) => sum + length);
  for (const cell of all(".key", table)) cell.style.setProperty("--share", longest[cell.cellIndex] / total);
  const pin = () => {
    let left = 0;
    for (const head of all("th.key", table)) {
      const right = left + head.getBoundingClientRect().width;
      const place = right <= MOST_PINNED * table.parentNode.clientWidth ? `${left}px` : "auto";
      for (const row of table.rows) {
        const cell = row.cells[head.cellIndex];
        cell.style.setProperty("--left", place);
        cell.classList.toggle("loose", place === "auto" && left > 0);
      }
      left = right;
    }
  };
  const observer = new ResizeObserver(pin);
  observer.observe(table);
  observer.observe(table.parentNode);
}

// A frame may not download, so it shows a file's text instead.
if (inFrame) {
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
    body.append(...[...body.rows].sort(head.matches(".number") ? byNumber : byText));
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
      const key = Object.assign(line.insertCell(), {className: "key"});
      key.appendChild(document.createElement("span")).textContent = name;
      for (const text of [a.toFixed(3), b.toFixed(3), (a > b ? "+" : "") + (a - b).toFixed(3)]) {
        Object.assign(line.insertCell(), {textContent: text, className: "number"});
      }
      const bar = line.insertCell().appendChild(document.createElement("span"));
      bar.className = lead < 0 ? "bar behind" : "bar";
      bar.style.width = `${8 * Math.abs(lead) / widest}rem`;
    }
  };
  second.selectedIndex = 1;
  picker.addEventListener("change", show);
  show();
}

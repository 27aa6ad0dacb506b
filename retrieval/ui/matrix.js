export default function ({ data, parentElement, setTriggerValue }) {
  const table = document.createElement("table");
  table.style.setProperty("--cell", data.classes.length > 15 ? "22px" : "40px");
  const heading = (row, text) => {
    const cell = row.appendChild(document.createElement("th"));
    cell.appendChild(document.createElement("span")).textContent = cell.title = text;
  };
  const top = table.createTHead().insertRow();
  ["", ...data.classes].forEach((name) => heading(top, name));
  const body = table.createTBody();
  data.counts.forEach((counts, truth) => {
    const row = body.insertRow();
    heading(row, data.classes[truth]);
    const total = counts.reduce((sum, count) => sum + count, 0);
    counts.forEach((count, answer) => {
      const cell = row.insertCell();
      if (!count) return;
      const button = cell.appendChild(document.createElement("button"));
      const pair = [data.classes[truth], data.classes[answer]];
      button.textContent = count;
      button.title = `${pair[0]}, called ${pair[1]}`;
      button.setAttribute("aria-pressed", JSON.stringify(pair) === JSON.stringify(data.chosen));
      const colour = truth === answer ? "34 160 100" : "235 80 70";
      button.style.background = `rgb(${colour} / ${0.25 + (0.45 * count) / total})`;
      button.onclick = () => setTriggerValue("event", { action: "cell", pair });
    });
  });
  const box = parentElement.querySelector(".matrix") ?? parentElement.appendChild(document.createElement("div"));
  box.className = "matrix";
  box.replaceChildren(table);
}

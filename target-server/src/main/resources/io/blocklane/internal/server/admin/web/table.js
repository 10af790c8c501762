// Tables that sort and filter. A column is { title, cell(item), order(item) }, and sorts by its text if it has no `order`.

const MAX_ROWS = 100;
const sorting = new Map();
const collator = new Intl.Collator("en", { numeric: true });

const textColumn = (title, text) => ({ title, cell: item => wrapped(text(item)), order: text });
const numberColumn = (title, number, format = short) => ({ title, cell: item => format(number(item)), order: number });
const actionColumn = buttons => ({ title: "", cell: item => actions(buttons(item)) });

function tableRow(columns, cells, key, className = "") {
  return el("tr", { className, key }, cells.map((content, index) => {
    const cell = el("td", {}, content);
    // A narrow screen stacks the cells, and shows each with its title.
    cell.dataset.title = columns[index].title;
    return cell;
  }));
}

function heading(section, { title }) {
  const { by, sign } = sorting.get(section) ?? {};
  const sort = () => {
    sorting.set(section, { by: title, sign: by === title ? -sign : 1 });
    draw();
  };
  return el("th", { ariaSort: by !== title ? null : sign > 0 ? "ascending" : "descending" }, title && button(title, sort, ""));
}

function sorted(section, columns, items) {
  const { by, sign } = sorting.get(section) ?? {};
  const column = columns.find(({ title }) => title === by);
  if (!column) return items;
  const order = column.order ?? (item => el("td", {}, column.cell(item)).textContent);
  const compare = (one, other) => typeof one === "number" ? one - other : collator.compare(one, other);
  return items.map(item => [order(item), item]).sort(([one], [other]) => sign * compare(one, other)).map(([, item]) => item);
}

// Every word has to be somewhere in the rows' text. The names of the actions do not count, since every row has them.
function matches(rows, filter) {
  const text = rows.flatMap(row => [...row.cells]).filter(cell => cell.dataset.title).map(cell => cell.textContent).join(" ").toLowerCase();
  return filter.every(word => text.includes(word));
}

// `below` gives the rows that belong under an item's own.
function showTable(section, columns, items, { keyOf, ifEmpty = "", below = () => [] }) {
  const filter = words($(section + " input")?.value.toLowerCase() ?? "");
  const rowsOf = item => [tableRow(columns, columns.map(column => column.cell(item)), keyOf?.(item)), ...below(item)];
  const matching = sorted(section, columns, items).filter(item => !filter.length || matches(rowsOf(item), filter));
  const table = el("table", {},
    el("thead", {}, el("tr", {}, columns.map(column => heading(section, column)))),
    el("tbody", {}, matching.slice(0, MAX_ROWS).map(rowsOf)));
  const more = matching.length > MAX_ROWS && hint(`${matching.length - MAX_ROWS} more: use the filter, or sort.`);
  show($(section + " .content"), matching.length ? [table, more] : hint(items.length ? "Nothing matches." : ifEmpty));
}

document.querySelectorAll("input[type=search]").forEach(filter => filter.oninput = () => draw());

const byId = id => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const collate = new Intl.Collator('en', {numeric: true}).compare;
const compare = (a, b) => typeof a === 'number' ? a - b : collate(a, b);
const size = n => n < 1024 ? n + ' B' : n < 1 << 20 ? (n / 1024).toFixed(1) + ' KB'
  : (n / (1 << 20)).toFixed(1) + ' MB';
function add(parent, tag, text, style) {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  if (style) child.className = style;
  return child;
}
function onPress(element, act) {
  element.tabIndex = 0;
  element.onclick = act;
  element.onkeydown = event => event.key === 'Enter' && act();
}

// A kernel is a row of cells. Its texts come as indices, and its template is last.
const [NAME, SOURCE, ARCH, COUNT, CODE, INSTRUCTIONS, REGISTERS, STACK, SPILLS, SHARED,
  OCCUPANCY, LIMITER, OUTPUT, TEMPLATE] = Array(14).keys();
const TEXTS = [NAME, SOURCE, ARCH, LIMITER, OUTPUT, TEMPLATE], AT_ONCE = 200;
for (const row of data.kernels) {
  for (const at of TEXTS) row[at] = data.texts[row[at]];
  row.words = [NAME, SOURCE, ARCH, OUTPUT].map(at => row[at]).join(' ').toLowerCase();
}
const opened = new Map();
let sortBy = CODE, direction = -1;
const order = (a, b) => direction * compare(a[sortBy], b[sortBy]);

// A template's row has the sum of its kernels' code, and the worst of the other figures.
function sumUp(rows) {
  const all = [...rows[0]];
  for (const row of rows.slice(1)) {
    all[CODE] = row[CODE] < 0 ? all[CODE] : Math.max(all[CODE], 0) + row[CODE];
    for (const at of [INSTRUCTIONS, REGISTERS, STACK, SPILLS, SHARED])
      all[at] = Math.max(all[at], row[at]);
    if (row[OCCUPANCY] >= 0 && (all[OCCUPANCY] < 0 || row[OCCUPANCY] < all[OCCUPANCY]))
      [all[OCCUPANCY], all[LIMITER]] = [row[OCCUPANCY], row[LIMITER]];
  }
  for (const [at, word] of [[SOURCE, ' sources'], [ARCH, ' archs']]) {
    const count = new Set(rows.map(row => row[at])).size;
    if (count > 1) all[at] = count + word;
  }
  if (rows.length > 1) [all[NAME], all[COUNT]] = [all[TEMPLATE], rows.length];
  return Object.assign(all, {rows});
}
function addRow(body, row, style) {
  const line = add(body, 'tr', '', style), percent = row[OCCUPANCY];
  add(line, 'td', row[NAME], 'name wrap');
  add(line, 'td', row[SOURCE], 'name').title = row[COUNT] > 1 ? '' : row[OUTPUT];
  add(line, 'td', row[ARCH]);
  for (let at = COUNT; at <= SHARED; at++)
    add(line, 'td', row[at] < 0 ? '-' : at === CODE ? size(row[at]) : row[at],
      at === SPILLS && row[at] > 0 ? 'n bad' : 'n');
  const cell = add(line, 'td', percent < 0 ? '-' : '');
  const grade = percent >= 50 ? 'good' : percent >= 25 ? 'fair' : 'bad';
  if (percent >= 0) {
    add(add(cell, 'span', '', 'bar ' + grade), 'i', '').style.width = percent + '%';
    cell.append(percent + '%');
  }
  add(line, 'td', row[LIMITER]);
  return line;
}
// Rows go into the page only as they are asked for, which keeps a large build quick.
function addRows(body, rows, key, addOne) {
  const shown = opened.has('all of ' + key) ? rows : rows.slice(0, AT_ONCE);
  shown.forEach(addOne);
  if (shown.length === rows.length) return;
  const line = add(body, 'tr', '', 'instance');
  add(line, 'td', `Show ${rows.length - AT_ONCE} more`, 'no').colSpan = LIMITER + 1;
  onPress(line, () => { opened.set('all of ' + key); showKernels(); });
}
function showKernels() {
  const words = byId('filter').value.toLowerCase().split(' '), groups = new Map();
  const body = byId('kernels').tBodies[0];
  for (const row of data.kernels) {
    if (!words.every(word => row.words.includes(word))) continue;
    if (!groups.has(row[TEMPLATE])) groups.set(row[TEMPLATE], []);
    groups.get(row[TEMPLATE]).push(row);
  }
  body.textContent = '';
  addRows(body, [...groups.values()].map(sumUp).sort(order), '', group => {
    const line = addRow(body, group), name = group[TEMPLATE];
    if (group.rows.length === 1) return;
    const open = opened.get(name) ?? groups.size === 1;
    line.setAttribute('aria-expanded', open);
    onPress(line, () => {
      const place = line.sectionRowIndex;
      opened.set(name, !open);
      showKernels();
      body.rows[place].focus({preventScroll: true});
    });
    if (open)
      addRows(body, group.rows.sort(order), name, row => addRow(body, row, 'instance'));
  });
}

function sortPlainTable(body, column, sign) {
  const key = cell => !cell ? '' : cell.dataset.v ? +cell.dataset.v : cell.textContent;
  const rows = [...body.rows].map(row => [key(row.cells[column]), row]);
  rows.sort(([a], [b]) => sign * (typeof a === typeof b ? compare(a, b)
    : collate(typeof a, typeof b)));
  for (const [, row] of rows) body.append(row);
}
const headings = document.querySelectorAll('#kernels th, #outputs th');
for (const th of headings) onPress(th, () => {
  const table = th.closest('table'), was = th.getAttribute('aria-sort');
  const down = was ? was === 'ascending' : th.className === 'n';
  for (const other of th.parentNode.cells) other.removeAttribute('aria-sort');
  th.setAttribute('aria-sort', down ? 'descending' : 'ascending');
  if (table.id !== 'kernels')
    return sortPlainTable(table.tBodies[0], th.cellIndex, down ? -1 : 1);
  [sortBy, direction] = [th.cellIndex, down ? -1 : 1];
  showKernels();
});

// Halves the parts by size and the box across its longer side, until each has its own.
function addTiles(map, parts, box) {
  const total = parts.reduce((sum, part) => sum + part.size, 0);
  const [x, y, width, height] = box, [{name, count, place}] = parts;
  if (parts.length === 1) {
    const tiny = width * map.clientWidth < 44 || height * map.clientHeight < 22;
    const tile = add(map, 'div', `${name}\n${size(total)}`, tiny ? 'tiny' : '');
    const [left, top, wide, high] = box.map(share => share * 100 + '%');
    const background = count ? `hsl(${212 + place * 47} 48% 42%)` : '#6b7785';
    Object.assign(tile.style, {left, top, width: wide, height: high, background});
    tile.title = `${name}: ${size(total)}` + (count ? ` in ${count} kernels` : '');
    if (count) onPress(tile, () => {
      byId('filter').value = name;
      opened.set(name, true);
      showKernels();
    });
    return;
  }
  let cut = 1, sum = parts[0].size;
  while (cut < parts.length - 1 && 2 * sum + parts[cut].size < total)
    sum += parts[cut++].size;
  const across = width * map.clientWidth > 2 * height * map.clientHeight;
  const [dx, dy] = across ? [width * sum / total, 0] : [0, height * sum / total];
  addTiles(map, parts.slice(0, cut), [x, y, dx || width, dy || height]);
  addTiles(map, parts.slice(cut), [x + dx, y + dy, width - dx, height - dy]);
}
const parts = data.templates.map(([name, size, count], place) =>
  ({name, size, count, place}));
if (parts.length && byId('map')) addTiles(byId('map'), parts, [0, 0, 1, 1]);
byId('filter').oninput = showKernels;
showKernels();

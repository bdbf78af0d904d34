// The table: only the rows in sight exist, so it is as quick with 400,000 kernels as with 40.

const ROW_HEIGHT = 24;
// Browsers cap an element's height, so a longer table scrolls by more than a pixel for each pixel.
const MOST_PIXELS = 8e6;

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: number) => string} text
 * @property {(row: number) => number} key What it sorts by.
 * @property {boolean} [isText] Text sorts upwards at first, and numbers downwards.
 * @property {boolean} [isAlarming] A value above 0 stands out.
 */

class Table {
  /** @param {Column[]} columns @param {number} sortedBy */
  constructor(columns, sortedBy) {
    Object.assign(this, { columns, sortedBy, isAscending: false, rows: new Uint32Array() });
    byId("head").append(...columns.map((column, index) => {
      const button = element("button", column.title);
      button.role = "columnheader";
      button.onclick = () => {
        this.isAscending = index === this.sortedBy ? !this.isAscending : Boolean(column.isText);
        this.sortedBy = index;
        this.show(this.rows);
      };
      return button;
    }));
    byId("table").onscroll = () => this.draw();
  }

  /** @param {Uint32Array} rows */
  show(rows) {
    const { key } = this.columns[this.sortedBy];
    const keys = new Float64Array(rows.reduce((most, row) => Math.max(most, row + 1), 0));
    for (const row of rows) keys[row] = this.isAscending ? key(row) : -key(row);
    this.rows = rows.sort((one, other) => keys[one] - keys[other] || one - other);
    [...byId("head").children].forEach((button, index) => {
      button.ariaSort = index !== this.sortedBy ? null : this.isAscending ? "ascending" : "descending";
    });
    byId("height").style.height = `${Math.min(MOST_PIXELS, (rows.length + 1) * ROW_HEIGHT)}px`;
    byId("table").scrollTop = 0;
    this.draw();
  }

  draw() {
    const { scrollTop, scrollHeight, clientHeight } = byId("table");
    const inSight = Math.floor(clientHeight / ROW_HEIGHT) - 1;
    const hidden = Math.max(0, this.rows.length - inSight);
    const first = Math.round((hidden * scrollTop) / Math.max(1, scrollHeight - clientHeight));
    byId("rows").replaceChildren(...Array.from(this.rows.subarray(first, first + inSight), (row) => {
      const line = Object.assign(element("div"), { className: "row", role: "row" });
      line.append(...this.columns.map((column) => {
        const cell = Object.assign(element("span", column.text(row)), { role: "cell" });
        if (column.isText) cell.title = cell.textContent;
        if (column.isAlarming && column.key(row) > 0) cell.className = "alarm";
        return cell;
      }));
      return line;
    }));
  }
}

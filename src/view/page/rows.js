// A list with one chosen row. Only the rows in view exist, so its length costs nothing.

class Rows {
  static SPARE = 20;

  constructor(box, height, draw, onChoose) {
    Object.assign(this, { box, height, draw, onChoose, items: [], chosen: -1, drawn: new Map() });
    this.sheet = box.appendChild(element("div"));
    box.addEventListener("scroll", () => this.render());
    new ResizeObserver(() => this.render()).observe(box);
  }

  show(items, chosen = 0) {
    this.items = items;
    this.drawn.clear();
    this.sheet.replaceChildren();
    this.sheet.style.height = items.length * this.height + "px";
    this.choose(chosen);
  }

  choose(index) {
    this.chosen = Math.min(Math.max(index, 0), this.items.length - 1);
    const top = this.chosen * this.height;
    this.box.scrollTop = Math.min(top, Math.max(this.box.scrollTop, top + this.height - this.box.clientHeight));
    this.render();
    this.box.setAttribute("aria-activedescendant", `${this.box.id}-${this.chosen}`);
    this.onChoose(this.items[this.chosen]);
  }

  step(by) {
    this.choose(this.chosen + by);
  }

  makeRow(index) {
    const row = this.draw(this.items[index]);
    row.id = `${this.box.id}-${index}`;
    row.setAttribute("role", "option");
    row.setAttribute("aria-posinset", index + 1);
    row.setAttribute("aria-setsize", this.items.length);
    row.style.top = index * this.height + "px";
    row.style.height = this.height + "px";
    row.addEventListener("click", () => this.choose(index));
    return row;
  }

  render() {
    const first = Math.max(Math.floor(this.box.scrollTop / this.height) - Rows.SPARE, 0);
    const end = Math.min(first + Math.ceil(this.box.clientHeight / this.height) + 2 * Rows.SPARE, this.items.length);
    for (const [index, row] of this.drawn) {
      if (index >= first && index < end) continue;
      row.remove();
      this.drawn.delete(index);
    }
    for (let index = end - 1; index >= first; index--) {
      if (!this.drawn.has(index))
        this.drawn.set(index, this.sheet.insertBefore(this.makeRow(index), this.drawn.get(index + 1) ?? null));
      this.drawn.get(index).setAttribute("aria-selected", index === this.chosen);
    }
  }
}


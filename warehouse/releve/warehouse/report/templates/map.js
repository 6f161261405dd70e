// A canvas that pans and zooms. Places are in metres, and a box is [left, top, width, height].

function hull(boxes) {
  const [left, top] = [0, 1].map((axis) => Math.min(...boxes.map((box) => box[axis])));
  const [right, bottom] = [0, 1].map((axis) => Math.max(...boxes.map((box) => box[axis] + box[axis + 2])));
  return [left, top, right - left, bottom - top];
}

class MapView {
  boxes = [];
  pictures = []; // { image, box, opacity, blend }, from the bottom up
  x = 0;
  y = 0;
  scale = 1; // screen pixels per metre
  pointers = new Map();
  pageScrolledAt = -Infinity;

  constructor(canvas, { onDraw, onPoint }) {
    Object.assign(this, { canvas, onDraw, onPoint });
    new ResizeObserver(() => (this.fitted ? this.fit(this.fitted) : this.draw())).observe(canvas);
    addEventListener("scroll", (event) => (this.pageScrolledAt = event.timeStamp));
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    canvas.addEventListener("keydown", (event) => this.key(event));
    canvas.addEventListener("dblclick", (event) => this.zoom(2, event.offsetX, event.offsetY));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      this.pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      this.point(event.offsetX, event.offsetY);
    });
    for (const type of ["pointerup", "pointercancel"]) {
      canvas.addEventListener(type, (event) => this.pointers.delete(event.pointerId));
    }
  }

  get width() {
    return this.canvas.clientWidth;
  }

  get height() {
    return this.canvas.clientHeight;
  }

  scaleFor([, , width, height]) {
    return 0.96 * Math.min(this.width / width, this.height / height) || 1;
  }

  fit(box) {
    [this.x, this.y, this.scale] = [box[0] + box[2] / 2, box[1] + box[3] / 2, this.scaleFor(box)];
    this.fitted = box;
    this.draw();
  }

  pan(right, down) {
    const [left, top, width, height] = hull(this.boxes);
    this.x = Math.min(Math.max(this.x - right / this.scale, left), left + width);
    this.y = Math.min(Math.max(this.y - down / this.scale, top), top + height);
    this.fitted = null;
    this.draw();
  }

  // The ground at the given place on the canvas stays there.
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const least = this.scaleFor(hull(this.boxes)) / 2;
    const finest = Math.min(...this.pictures.map(({ image, box }) => box[2] / image.width));
    const scale = Math.max(Math.min(this.scale * factor, Math.max(64 / finest, this.scale)), least);
    const shift = 1 - scale / this.scale;
    this.scale = scale;
    this.pan((x - this.width / 2) * shift, (y - this.height / 2) * shift);
  }

  point(x, y) {
    this.onPoint(this.x + (x - this.width / 2) / this.scale, this.y + (y - this.height / 2) / this.scale);
  }

  wheel(event) {
    // Someone who is scrolling through the page should not be caught by the map.
    if (event.timeStamp - this.pageScrolledAt < 400) return;
    event.preventDefault();
    this.zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.08 : 0.003)), event.offsetX, event.offsetY);
  }

  key(event) {
    const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
    const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (step) this.pan(...step);
    else if (factor) this.zoom(factor);
    else if (event.key === "0") this.fit(hull(this.boxes));
    else return;
    event.preventDefault();
    this.point(this.width / 2, this.height / 2);
  }

  move({ pointerId, offsetX: x, offsetY: y }) {
    const before = this.pointers.get(pointerId);
    if (!before) return this.point(x, y);
    const other = [...this.pointers.values()].find((place) => place !== before);
    this.pointers.set(pointerId, [x, y]);
    if (!other) return this.pan(x - before[0], y - before[1]);
    const gap = ([x, y]) => Math.hypot(x - other[0], y - other[1]) || 1;
    this.pan((x - before[0]) / 2, (y - before[1]) / 2);
    this.zoom(gap([x, y]) / gap(before), (x + other[0]) / 2, (y + other[1]) / 2);
  }

  draw() {
    const { canvas, scale } = this;
    [canvas.width, canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const onScreen = ([left, top, width, height]) => [
      (left - this.x) * scale + this.width / 2,
      (top - this.y) * scale + this.height / 2,
      width * scale,
      height * scale,
    ];
    for (const { image, box, opacity, blend } of this.pictures) {
      Object.assign(context, { globalAlpha: opacity, globalCompositeOperation: blend });
      context.imageSmoothingEnabled = box[2] * scale * devicePixelRatio < image.width;
      context.drawImage(image, ...onScreen(box));
    }
    // From afar, scattered plots would be too small to find.
    Object.assign(context, { globalAlpha: 1, strokeStyle: "#17403a", lineWidth: 1.5 });
    for (const [left, top, width, height] of this.boxes.map(onScreen)) {
      if (Math.max(width, height) < 12) context.strokeRect(left + width / 2 - 7, top + height / 2 - 7, 14, 14);
    }
    this.onDraw(scale);
  }
}

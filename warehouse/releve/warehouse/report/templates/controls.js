// The page's switches, and what the map shows for them. Names only ever become text, never markup.

const element = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const data = JSON.parse(element("data").textContent);
const view = new MapView(element("map"), { onDraw: showScale, onPoint: showReadout });
const GREY = make("canvas", { width: 1, height: 1 });
GREY.getContext("2d").fillRect(0, 0, 1, 1);
const decoded = new Map();
let layers, layer, frame, alone, plot;
let drawing = 0;

function cellsOf({ cells }) {
  if (!decoded.has(cells)) {
    const bytes = Uint8Array.from(atob(data.cells[cells]), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    decoded.set(cells, new Response(stream).arrayBuffer().then((buffer) => new Uint8Array(buffer)));
  }
  return decoded.get(cells);
}

async function overlays() {
  const palette = new Uint8Array(4 * 256);
  const faded = layer.legend.filter(([, , , status]) => ["stable", "masked"].includes(status)).map(([value]) => value);
  for (const [key, colour] of Object.entries(layer.colours)) {
    const value = Number(key);
    const alpha = alone === null ? (faded.includes(value) ? 170 : 255) : value === alone ? 255 : 0;
    palette.set([...colour, alpha], 4 * value);
  }
  const [colours, { pieces }, cells] = [new Uint32Array(palette.buffer), frame, await cellsOf(frame)];
  let next = 0;
  return pieces.map((piece) => {
    const picture = new ImageData(piece[5], piece[4]);
    const pixels = new Uint32Array(picture.data.buffer);
    for (let cell = 0; cell < pixels.length; cell++) pixels[cell] = colours[cells[next++]];
    const image = make("canvas", { width: picture.width, height: picture.height });
    image.getContext("2d").putImageData(picture, 0, 0);
    return { image, box: piece.slice(0, 4), isOverlay: true };
  });
}

function backdrops() {
  const { pieces, backdrop } = frame;
  const load = (src, number) =>
    new Promise((resolve) => {
      const image = make("img", { onload: () => resolve({ image, box: pieces[number].slice(0, 4) }), src });
    });
  return Promise.all((data.backdrops[backdrop]?.pictures ?? []).map(load));
}

async function paint() {
  const turn = ++drawing;
  element("map").ariaBusy = "true";
  const [imagery, map] = await Promise.all([backdrops(), overlays()]);
  if (turn !== drawing) return;
  // Imagery that shows through turns grey, so that its colours are not taken for the map's.
  const greys = imagery.map(({ box }) => ({ image: GREY, box, blend: "saturation", isOverlay: true }));
  view.pictures = [...imagery, ...greys, ...map].map((picture) => ({ blend: "source-over", ...picture }));
  fade();
  element("map").ariaBusy = "false";
}

function fade() {
  for (const picture of view.pictures) picture.opacity = picture.isOverlay ? element("opacity").value / 100 : 1;
  view.draw();
}

function showScale(pixelsPerMetre) {
  const power = 10 ** Math.floor(Math.log10(120 / pixelsPerMetre));
  const metres = Number(([5, 2, 1].find((n) => n * power * pixelsPerMetre <= 120.01) * power).toPrecision(1));
  element("scale").textContent = metres >= 1000 ? `${metres / 1000} km` : `${metres} m`;
  element("scale").style.width = `${metres * pixelsPerMetre}px`;
}

async function valueAt(own, x, y) {
  let start = 0;
  for (const [left, top, width, height, rows, cols] of own.pieces) {
    const [row, col] = [Math.floor(((y - top) / height) * rows), Math.floor(((x - left) / width) * cols)];
    if (row >= 0 && row < rows && col >= 0 && col < cols) return (await cellsOf(own))[start + row * cols + col];
    start += rows * cols;
  }
}

// The class in each of the frame's years, and the measures of a single year.
async function showReadout(x, y) {
  const lines = [];
  for (const map of frame.maps) {
    for (const own of layers.filter((own) => own.name === "class" || (own.isMeasure && frame.maps.length === 1))) {
      const ofYear = own.frames.find(({ maps }) => String(maps) === String(map));
      const value = ofYear && (await valueAt(ofYear, x, y));
      if (!(value in own.colours)) continue;
      const name = own.legend.find((entry) => entry[0] === value)?.[1];
      lines.push(own.isMeasure ? `${own.title}: ${value}%` : `${map[0]}: ${name}`);
    }
  }
  element("readout").textContent = lines.join("\n");
}

function showLegend() {
  if (layer.isMeasure) {
    const highest = layer.legend.at(-1)[0];
    const stops = layer.legend.map(([value, , colour]) => `${colour} ${(100 * value) / highest}%`);
    const [ramp, ends] = [make("div", { className: "ramp" }), make("div", { className: "ends" })];
    ramp.style.background = `linear-gradient(to right, ${stops})`;
    ends.append(...[0, highest / 2, highest].map((value) => make("span", { textContent: `${value}%` })));
    return element("legend").replaceChildren(ramp, ends);
  }
  const buttons = layer.legend.map(([value, name, colour]) => {
    const [button, swatch] = [make("button", { ariaPressed: "false" }), make("i")];
    swatch.style.background = colour;
    button.append(swatch, name);
    button.onclick = () => {
      alone = alone === value ? null : value;
      for (const other of buttons) other.ariaPressed = String(other === button && alone !== null);
      paint();
    };
    return button;
  });
  element("legend").replaceChildren(...buttons);
}

function showPlot(number) {
  plot = (number + view.boxes.length) % view.boxes.length;
  element("plot").textContent = `Part ${plot + 1} of ${view.boxes.length}`;
  view.fit(view.boxes[plot]);
}

function showFrame() {
  const earlier = frame;
  frame = layer.frames[element("year").selectedIndex];
  view.boxes = frame.pieces.map((piece) => piece.slice(0, 4));
  const [whole, sizes] = [hull(view.boxes), view.boxes.map((box) => box[2] * box[3])];
  const isScattered = sizes.reduce((sum, size) => sum + size) < 0.05 * whole[2] * whole[3];
  const isInView = [view.x - whole[0], view.y - whole[1]].every((at, axis) => at >= 0 && at <= whole[axis + 2]);
  element("plots").hidden = !isScattered;
  if (earlier?.crs !== frame.crs || !isInView || (isScattered && plot === undefined)) {
    if (isScattered) showPlot(sizes.indexOf(Math.max(...sizes)));
    else view.fit(whole);
  }
  const thinned = frame.thinning > 1 ? `Shown ${frame.thinning} times coarser than the map in out/maps.` : "";
  element("source").textContent = `${data.backdrops[frame.backdrop]?.caption ?? ""} ${thinned}`;
  element("readout").textContent = "";
  paint();
}

// Keeps the choice where the new list has it.
function offer(select, labels, otherwise) {
  const chosen = labels.indexOf(select.value);
  select.replaceChildren(...labels.map((label) => new Option(label)));
  select.selectedIndex = chosen < 0 ? otherwise : chosen;
}

function showLayer() {
  [layer, alone] = [layers[element("layer").selectedIndex], null];
  const hasSensors = new Set(layer.frames.map(({ maps }) => maps[0][1])).size > 1;
  const label = ({ maps }) => (hasSensors && maps.length === 1 ? maps[0].join(" ") : maps.map(([year]) => year).join("–"));
  offer(element("year"), layer.frames.map(label), layer.frames.length - 1);
  element("description").textContent = layer.description;
  showLegend();
  showFrame();
}

function showExperiment() {
  const name = element("experiment").value;
  for (const section of document.querySelectorAll("[data-experiment]")) section.hidden = section.dataset.experiment !== name;
  layers = Object.hasOwn(data.experiments, name) ? data.experiments[name] : null;
  element("viewer").hidden = !layers;
  const links = [...document.querySelectorAll("section:not([hidden])")].map((section, number) => {
    section.id ||= `${name}-${number}`;
    return make("a", { href: `#${section.id}`, textContent: section.dataset.title });
  });
  element("contents").replaceChildren(...links);
  if (!layers) return;
  offer(element("layer"), layers.map((own) => own.title), 0);
  showLayer();
}

element("experiment").onchange = showExperiment;
element("layer").onchange = showLayer;
element("year").onchange = showFrame;
element("opacity").oninput = fade;
element("zoom-in").onclick = () => view.zoom(2);
element("zoom-out").onclick = () => view.zoom(0.5);
element("zoom-all").onclick = () => view.fit(hull(view.boxes));
element("previous-plot").onclick = () => showPlot(plot - 1);
element("next-plot").onclick = () => showPlot(plot + 1);
showExperiment();

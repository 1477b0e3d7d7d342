// Panning and zooming the map. Until the user moves it, the camera fits the scene.

import { byId } from "./dom.js";

const LARGEST_FIT = 1.15;

export class Camera {
  constructor(svg) {
    this.svg = svg;
    this.bounds = { x: 0, y: 0, width: 1, height: 1 };
    this.moved = null;
    byId("zoom-in").onclick = () => this.zoom(1.4);
    byId("zoom-out").onclick = () => this.zoom(1 / 1.4);
    byId("zoom-fit").onclick = () => this.show(null);
    new ResizeObserver(() => this.show(this.moved)).observe(svg.parentNode);
    svg.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    svg.addEventListener("pointermove", (event) => this.drag(event));
    svg.addEventListener("focusin", (event) => this.reveal(event.target));
    svg.addEventListener("dragstart", (event) => event.preventDefault());
  }

  frame(bounds) {
    this.bounds = bounds;
    this.show(this.moved);
  }

  /** The centre and the scale. */
  get view() {
    const { x, y, width, height } = this.bounds;
    const scale = Math.min(LARGEST_FIT, this.svg.clientWidth / width, this.svg.clientHeight / height) || 1;
    return this.moved ?? { x: x + width / 2, y: y + height / 2, scale };
  }

  show(view) {
    this.moved = view;
    const { x, y, scale } = this.view;
    const [width, height] = [this.svg.clientWidth / scale, this.svg.clientHeight / scale];
    this.svg.setAttribute("viewBox", `${x - width / 2} ${y - height / 2} ${width} ${height}`);
  }

  zoom(factor, about = this.view) {
    const { x, y, scale } = this.view;
    const wanted = Math.min(3, Math.max(0.1, scale * factor));
    const shrink = scale / wanted;
    this.show({ x: about.x + (x - about.x) * shrink, y: about.y + (y - about.y) * shrink, scale: wanted });
  }

  wheel(event) {
    event.preventDefault();
    const pointer = new DOMPoint(event.clientX, event.clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    this.zoom(Math.exp(-event.deltaY / 500), pointer);
  }

  drag(event) {
    if (event.buttons !== 1 || (!this.svg.hasPointerCapture(event.pointerId) && event.target !== this.svg)) return;
    this.svg.setPointerCapture(event.pointerId);
    const { x, y, scale } = this.view;
    this.show({ x: x - event.movementX / scale, y: y - event.movementY / scale, scale });
  }

  reveal(element) {
    const [box, frame] = [element.getBoundingClientRect(), this.svg.getBoundingClientRect()];
    if (box.right > frame.left && box.left < frame.right && box.bottom > frame.top && box.top < frame.bottom) return;
    const { x, y, width, height } = element.getBBox();
    this.show({ ...this.view, x: x + width / 2, y: y + height / 2 });
  }
}

import { tensorBoardHost } from "./hosts/tensorboard.js";
import { mount } from "./mount.jsx";
import { serverSource } from "./sources/server.js";

/** TensorBoard calls this in the plugin's frame. */
export function render() {
  document.title = "TPU Compat";
  // Shortcuts then work without a first click. In a notebook the keyboard is not ours to take.
  if (parent === top) focus();
  mount(serverSource(), tensorBoardHost());
}

import { tensorBoardHost } from "./hosts/tensorboard.js";
import { mount } from "./mount.jsx";
import { serverSource } from "./sources/server.js";

/** TensorBoard calls this in the plugin's frame. */
export function render() {
  document.title = "TPU Compat";
  mount(serverSource(), tensorBoardHost());
}

import { standaloneHost } from "./hosts/standalone.js";
import { mount } from "./mount.jsx";
import { embeddedSource } from "./sources/embedded.js";

mount(embeddedSource(), standaloneHost());

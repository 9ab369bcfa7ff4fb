import { flushSync } from "react-dom";
import { hydrateRoot } from "react-dom/client";
import { connect } from "toolroom";
import { App } from "./app.jsx";

globalThis.sent = [];
globalThis.sockets = 0;
globalThis.WebSocket = class extends WebSocket {
  constructor(...args) {
    super(...args);
    globalThis.sockets++;
  }
  send(bytes) {
    globalThis.sent.push(new TextDecoder().decode(bytes));
    super.send(bytes);
  }
};

let props;
let root;
globalThis.connect = connect;
globalThis.hydrate = (html, first) => {
  props = first;
  document.body.innerHTML = `<div>${html}</div>`;
  root = hydrateRoot(document.body.firstChild, <App {...props} />);
};
globalThis.render = (changes) => {
  props = { ...props, ...changes };
  flushSync(() => root.render(<App {...props} />));
};

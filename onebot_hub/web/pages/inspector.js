// textual.js starts the terminal from window.onload, with the settings that it finds on the element.
const startTerminal = window.onload;

window.onload = async () => {
  const terminal = document.getElementById("terminal");
  // From the page's own address, so that it holds through an SSH tunnel or a reverse proxy.
  terminal.dataset.sessionWebsocketUrl = new URL("ws", location.href).href.replace(/^http/, "ws");
  terminal.dataset.fontSize = 15;
  // The cells are measured once, so the font has to be there first.
  await document.fonts.load("15px 'Roboto Mono'").catch(() => {});
  // Not before the socket is open, which adds a class: taking the focus sends a message.
  const focus = () => terminal.querySelector("textarea").focus();
  new MutationObserver(focus).observe(terminal, { attributeFilter: ["class"] });
  startTerminal();
};

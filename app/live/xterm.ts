import "@xterm/xterm/css/xterm.css";
import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";
import type { TerminalControl } from "../../tools/live.ts";
import type { Live } from "./connection.ts";
import { rerouteStyles } from "./styles.ts";

/** Output that waits to be drawn. With much more, Ctrl+C would seem to do nothing. */
const MAX_UNDRAWN_BYTES = 256 * 1024;
const INPUT_CHUNK_BYTES = 64 * 1024;

/** A terminal that fills `host`, in its font and colours. */
export function openTerminal(host: HTMLElement): { terminal: Terminal; close(): void } {
  const { fontFamily, fontSize } = getComputedStyle(host);
  function themeOf() {
    const { color, backgroundColor } = getComputedStyle(host);
    return { foreground: color, cursor: color, background: backgroundColor, selectionBackground: "#8888" };
  }
  const restoreStyles = rerouteStyles();
  const terminal = new Terminal({
    fontFamily,
    fontSize: Number.parseFloat(fontSize),
    lineHeight: 1.25,
    scrollback: 5000,
    minimumContrastRatio: 4.5,
    theme: themeOf(),
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(host);
  terminal.attachCustomKeyEventHandler(({ key, shiftKey, ctrlKey }) => {
    const leaves = key === "Escape" && shiftKey;
    if (leaves) terminal.blur();
    // Left to the browser, these paste and copy.
    return !leaves && !(ctrlKey && (key === "v" || (key === "c" && terminal.hasSelection())));
  });
  fit.fit();
  const resizes = new ResizeObserver(() => fit.fit());
  resizes.observe(host);
  const scheme = matchMedia("(prefers-color-scheme: dark)");
  scheme.onchange = () => (terminal.options.theme = themeOf());
  return {
    terminal,
    close() {
      resizes.disconnect();
      scheme.onchange = null;
      terminal.dispose();
      restoreStyles();
    },
  };
}

/** Joins a terminal to a shell's socket. Returns the way to part them. */
export function joinShell(terminal: Terminal, socket: WebSocket, { hasScrollback }: Live): () => void {
  let [undrawn, isPaused, isReplaying] = [0, false, hasScrollback];
  const send = (message: string | BufferSource) => socket.readyState === socket.OPEN && socket.send(message);
  const tell = (control: TerminalControl) => send(JSON.stringify(control));

  function count(bytes: number): void {
    undrawn += bytes;
    if (isPaused ? undrawn > 0 : undrawn <= MAX_UNDRAWN_BYTES) return;
    isPaused = !isPaused;
    tell({ isPaused });
  }

  function type(bytes: Uint8Array<ArrayBuffer>): void {
    // The scrollback may hold questions to the terminal, whose answers nothing waits for any more.
    if (isReplaying && bytes[0] === 0x1b) return;
    for (let at = 0; at < bytes.length; at += INPUT_CHUNK_BYTES) send(bytes.subarray(at, at + INPUT_CHUNK_BYTES));
  }

  // A full reset, in its turn after what an earlier socket left undrawn.
  terminal.write("\x1bc");
  tell({ cols: terminal.cols, rows: terminal.rows });
  socket.onmessage = ({ data }) => {
    if (typeof data === "string") return;
    count(data.byteLength);
    terminal.write(new Uint8Array(data), () => {
      isReplaying = false;
      count(-data.byteLength);
    });
  };
  const listeners = [
    terminal.onData((text) => type(new TextEncoder().encode(text))),
    terminal.onBinary((text) => type(Uint8Array.from(text, (character) => character.charCodeAt(0)))),
    terminal.onResize(tell),
  ];
  return () => {
    socket.onmessage = null;
    for (const listener of listeners) listener.dispose();
  };
}

// Light or dark: the system's choice, until the button in the bar is pressed.

import { byId } from "./dom.js";

const THEME_KEY = "derail-theme";

/**
 * A browser may refuse a page its storage. The choice then lasts only as long as the page.
 * @param {(storage: Storage) => void} use
 */
function withStorage(use) {
  try {
    use(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

/** @param {() => void} [changed] */
export function followTheme(changed) {
  const { dataset } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (dataset.theme ? dataset.theme === "dark" : system.matches);
  const label = () => (byId("theme").textContent = isDark() ? "Light" : "Dark");
  const update = () => {
    label();
    changed?.();
  };
  byId("theme").addEventListener("click", () => {
    // Going back to the system's choice follows the system again.
    const theme = isDark() !== system.matches ? "" : isDark() ? "light" : "dark";
    dataset.theme = theme;
    withStorage((storage) => storage.setItem(THEME_KEY, theme));
    update();
  });
  system.addEventListener("change", update);
  withStorage((storage) => (dataset.theme = storage.getItem(THEME_KEY) ?? ""));
  label();
}

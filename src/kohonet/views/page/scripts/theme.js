/** Light or dark: the system's choice until the reader makes one, and always light on paper. */

import { byId } from "./dom.js";
import { state, update } from "./state.js";

export function startTheme() {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const onPaper = matchMedia("print");
  let chosen = null;

  function apply(printing = onPaper.matches) {
    const theme = printing ? "light" : (chosen ?? (prefersDark.matches ? "dark" : "light"));
    document.documentElement.style.colorScheme = theme;
    update({ theme });
  }

  byId("theme").addEventListener("click", () => {
    chosen = state.theme === "dark" ? "light" : "dark";
    apply();
  });
  for (const query of [prefersDark, onPaper]) query.addEventListener("change", () => apply());
  addEventListener("beforeprint", () => apply(true));
  addEventListener("afterprint", () => apply(false));
  apply();
}

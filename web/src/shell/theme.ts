export const themes = { system: "System", light: "Light", dark: "Dark" };

export type Theme = keyof typeof themes;

export function chosenTheme(): Theme {
  return (localStorage.getItem("theme") ?? "system") as Theme;
}

export function applyTheme(): void {
  document.documentElement.dataset.theme = chosenTheme();
}

export function chooseTheme(theme: Theme): void {
  localStorage.setItem("theme", theme);
  applyTheme();
}

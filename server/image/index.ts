export { desktopRecipe } from "./desktop.ts";
export { condaForge, packageMirrors } from "./host-settings.ts";
export { installScript } from "./install-script.ts";
export { baseRecipe, imagePath, type Recipe } from "./recipe.ts";
export { showNames, toolchainSet, unobtainable } from "./toolchains.ts";

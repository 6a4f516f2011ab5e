/** These differ from box to box, and each holds the box's id: the id itself, and the addresses of its previews. */
const OWN = "SBX_(BOX_ID|URL_\\w+)";

export const isOwnVariable = (name: string): boolean => new RegExp(`^${OWN}$`).test(name);

/** Such a step is kept for its own box alone. */
export const namesOwnVariable = (cmd: string): boolean => new RegExp(`\\b${OWN}\\b`).test(cmd);

/** With a ready copy's name, the folder of /work as which it arrives. */
export const LANDING_PREFIX = ".sbx-landing-";

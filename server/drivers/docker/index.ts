import { Engine } from "./engine.ts";
import { boxImageOf, checkEngine, type DockerOptions } from "./host.ts";
import { Images, type Report } from "./images.ts";
import { Records } from "./records.ts";

export { createDockerDriver } from "./driver.ts";

const engineOf = (data: string) => new Engine(() => new Records(data).endpoint());

/** Resolves to a few words on the data folder's engine. Throws unless it can run boxes. */
export const findEngine = async (data: string): Promise<string> => (await checkEngine(engineOf(data))).words;

/** Builds the box image ahead of the first box. */
export async function setUpEngine(options: DockerOptions, report: Report): Promise<void> {
  await findEngine(options.data);
  await boxImageOf(new Images(engineOf(options.data), new AbortController().signal), options, report);
}

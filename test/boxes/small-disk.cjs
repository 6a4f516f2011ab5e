// Shows a service a disk of 10 GiB, of which 1 is its reserve. The file `free-mib` in its data folder says how much is
// free. Each box with a file /work/big takes 40 MiB of that.
const fs = require("node:fs");

const data = process.argv[process.argv.indexOf("--data") + 1];
const { statfsSync } = fs;

fs.statfsSync = (path) => {
  if (!fs.existsSync(`${data}/free-mib`)) return statfsSync(path);
  const boxes = `${data}/machines/boxes`;
  const big = fs.readdirSync(boxes).filter((id) => fs.existsSync(`${boxes}/${id}/files/big`));
  const free = Number(fs.readFileSync(`${data}/free-mib`, "utf8")) - 40 * big.length;
  return { ...statfsSync(path), bsize: 2 ** 20, blocks: 10_240, bfree: free, bavail: free, files: 0, ffree: 0 };
};
require("node:module").syncBuiltinESMExports();

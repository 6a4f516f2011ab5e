let isStopped = false;

/**
 * A flow of buffers past a small heap has V8 mark that heap without pause, at twice the cost of the transfer itself.
 * This holds for the whole process, so only our own programs call it, and never the SDK.
 */
export function stopMarkingAhead(): void {
  if (!isStopped) process.getBuiltinModule("node:v8").setFlagsFromString("--no-incremental-marking");
  isStopped = true;
}

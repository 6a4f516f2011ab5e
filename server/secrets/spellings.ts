/** A line of a key file is worth masking alone. A brace of a JSON file is not. */
const MIN_LINE_LENGTH = 16;
const MIN_ENCODED_LENGTH = 8;

/** The base64 characters that depend on the value alone, for each place where it may start in a longer text. */
function inBase64(value: string): string[] {
  return [0, 1, 2].map((lead) => {
    const bytes = Buffer.concat([Buffer.alloc(lead), Buffer.from(value)]);
    return bytes.toString("base64").slice(Math.ceil((lead * 4) / 3), Math.floor((bytes.length * 4) / 3));
  });
}

/** The forms in which programs commonly print a value. */
export function spellingsOf(secret: string): string[] {
  const value = Buffer.from(secret.trim()).toString();
  const lines = value.split(/\r?\n/).map((line) => line.trim());
  const encodings = inBase64(value).filter((encoded) => encoded.length >= MIN_ENCODED_LENGTH);
  const spellings = [
    value,
    lines.join("\r\n"),
    JSON.stringify(value).slice(1, -1),
    encodeURIComponent(value),
    new URLSearchParams({ "": value }).toString().slice(1),
    ...encodings,
    // As the programs base64 and openssl break its lines.
    ...[/.{76}(?=.)/g, /.{64}(?=.)/g].flatMap((line) => encodings[0]?.replace(line, "$&\n") ?? []),
    ...lines.filter((line) => line.length >= MIN_LINE_LENGTH && !line.startsWith("-----")),
  ];
  return [...new Set(spellings)];
}

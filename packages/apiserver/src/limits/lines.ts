const newline = 0x0a;

/** The lines that are not empty. None is copied or decoded. */
export function* linesOf(bytes: Buffer): Generator<Buffer, undefined> {
  for (let start = 0; start < bytes.length; start++) {
    if (bytes[start] === newline) continue;
    const found = bytes.indexOf(newline, start);
    const end = found === -1 ? bytes.length : found;
    yield bytes.subarray(start, end);
    start = end;
  }
}

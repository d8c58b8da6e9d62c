import { Header } from 'tar';

/** A tar of `[path, text]` for a file, or `[path, fields of its header]` for anything else. Nothing is checked. */
export function tarOf(...entries) {
  const blocks = entries.flatMap(([path, content]) => {
    const isFile = typeof content === 'string';
    const data = Buffer.from(isFile ? content : '');
    const header = new Header({ path, type: 'File', mode: 0o644, size: data.length, ...(isFile ? {} : content) });
    header.encode();
    return [header.block, data, Buffer.alloc(-data.length & 511)];
  });
  return Buffer.concat([...blocks, Buffer.alloc(1024)]);
}

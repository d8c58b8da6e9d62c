import { stringifyJson } from '../json/text.ts';
import type { Json } from '../json/value.ts';
import { limits } from '../limits.ts';
import { count } from '../wording.ts';

/** Beside `web.yaml`, macOS leaves `._web.yaml` on other file systems and in archives, and Emacs leaves `.#web.yaml`. */
export function isManifestName(name: string): boolean {
  return /\.(ya?ml|json)$/i.test(name) && !/^\.[_#]/.test(name);
}

export const applyLimit = `${count(limits.applyObjects, 'object')} and ${limits.applyBytes / 2 ** 20} MiB`;

/** Adds up the objects of one apply, which may come from many files. */
export class ApplySize {
  private objects = 0;
  private bytes = 0;

  /** Counts the object, and tells whether the apply is still within its limits. */
  admits(object: Json): boolean {
    this.bytes += new TextEncoder().encode(stringifyJson(object)).length + 1;
    return ++this.objects <= limits.applyObjects && this.bytes <= limits.applyBytes;
  }
}

/** FNV-1a. It must never change, or an upgrade would move replicas. */
export function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash;
}

/** A pseudo-random number from the hashes of a template and a cluster. The lowest wins a tie. */
export function tieBreakerOf(template: number, cluster: number): number {
  const once = Math.imul(template ^ cluster ^ ((template ^ cluster) >>> 16), 0x85ebca6b);
  const twice = Math.imul(once ^ (once >>> 13), 0xc2b2ae35);
  return twice ^ (twice >>> 16);
}

import leven from 'leven';

/** By how many edits one word misses another, if they are so few that it looks like a typo. Case is not counted. */
export function typoDistance(written: string, meant: string): number | undefined {
  const length = Math.min(written.length, meant.length);
  const most = Math.min(length - 1, Math.max(2, Math.floor(length / 5)));
  const distance = leven(written.toLowerCase(), meant.toLowerCase(), { maxDistance: most + 1 });
  return distance <= most ? distance : undefined;
}

export function canRedraw(stream: NodeJS.WriteStream): boolean {
  return stream.isTTY && process.env.TERM !== 'dumb';
}

export function supportsColour(stream: NodeJS.WriteStream): boolean {
  return canRedraw(stream) && !process.env.NO_COLOR;
}

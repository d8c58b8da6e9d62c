const decimalExponents: Record<string, number> = { n: -9, u: -6, m: -3, '': 0, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };

/** A quantity such as `1.5Gi` in exact billionths, rounded up as an API server does. Undefined if the text is invalid. */
export function parseQuantity(text: string): bigint | undefined {
  const parts = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|[eE]([+-]?\d{1,2})|([numkMGTPE]?))$/.exec(
    text.trim(),
  );
  if (!parts) return undefined;
  const [, sign, whole = '', fraction = '', binary, power, decimal = ''] = parts;
  const digits = BigInt(whole + fraction) * 1024n ** BigInt(binary ? 'KMGTPE'.indexOf(binary) + 1 : 0);
  const exponent = 9 - fraction.length + (power ? Number(power) : (decimalExponents[decimal] ?? 0));
  const scale = 10n ** BigInt(Math.abs(exponent));
  const size = exponent >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return sign === '-' ? -size : size;
}

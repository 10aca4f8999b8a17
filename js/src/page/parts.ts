/** Puts together what widget/saved/parts.py has stored. The last entry is the whole. */
export function assemble(stored: object[]): unknown {
  const parts: unknown[] = [];
  const whole = (item: unknown) => (Array.isArray(item) ? parts[item[0]] : item);
  for (const entry of stored) {
    if (Array.isArray(entry)) parts.push(entry.map(whole));
    else parts.push(Object.fromEntries(Object.entries(entry).map(([k, v]) => [k, whole(v)])));
  }
  return parts.at(-1);
}

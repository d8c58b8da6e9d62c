import { sleep, type KeyRotationResult } from '@flotilla/core';
import type { HubStore } from '@flotilla/store';
import { auditRead, type Writer } from '../writes/transaction.ts';

/** Longer than a killed process stays registered as a holder of the key. */
const timeoutMs = 15_000;

/** Begins a rotation unless one is under way, and finishes it if every other process gets the new key in time. */
export async function rotateKey(store: HubStore, writer: Writer): Promise<KeyRotationResult> {
  const { keys } = store;
  await keys.begin();
  await auditRead(store, writer);
  const deadline = Date.now() + timeoutMs;
  for (;;) {
    const result = await keys.finish();
    if (result.waitingFor.length === 0 || Date.now() > deadline) return result;
    await sleep(200);
  }
}

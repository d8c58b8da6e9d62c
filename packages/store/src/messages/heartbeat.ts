import type { ObjectRef } from '@flotilla/core';

export interface Heartbeat {
  ready: boolean;
  reason: string;
  message: string;
  at: number;
  agent?: string;
  kubernetesVersion?: string;
  kindsHash?: string;
  /** The objects that have this hub's marks and no Work: the first few, and the total. Absent if there are none. */
  strays?: { objects: ObjectRef[]; count: number };
}

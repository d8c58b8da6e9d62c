import type { ObjectRef } from '@flotilla/core';

export interface Heartbeat {
  ready: boolean;
  reason: string;
  message: string;
  at: number;
  agent?: string;
  kubernetesVersion?: string;
  kindsHash?: string;
  /** The objects that bear this hub's marks and have no Work: the first few, and how many there are. Absent if none. */
  strays?: { objects: ObjectRef[]; count: number };
}

export interface Heartbeat {
  ready: boolean;
  reason: string;
  message: string;
  at: number;
  agent?: string;
  kubernetesVersion?: string;
  kindsHash?: string;
}

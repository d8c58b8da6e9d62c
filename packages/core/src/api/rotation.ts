export interface KeyRotationResult {
  /** Of the key that seals from now on. */
  keyId: string;
  /** Where the hub that answered keeps it. */
  keyFile?: string;
  /** The processes that lack it, each with the reason. The rotation has ended if there is none. */
  waitingFor: string[];
}

export interface CredentialRotationResult {
  cluster: string;
  /** Why there was nothing to rotate. */
  skipped?: string;
  /** Absent for a token that lasts as long as its Secret. */
  tokenExpires?: string;
  /** Why the old token still works, if it does. */
  notRevoked?: string;
}

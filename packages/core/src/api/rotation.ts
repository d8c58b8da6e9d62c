export interface KeyRotationResult {
  /** The ID of the key that encrypts from now on. */
  keyId: string;
  /** Where the answering hub keeps the key. */
  keyFile?: string;
  /** The processes that lack the key, each with the reason. Empty once the rotation has ended. */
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

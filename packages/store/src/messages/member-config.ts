import type { MemberAccess, NamedHealthRule, Scale } from '@flotilla/core';

export interface MemberConfig extends Scale {
  hubName: string;
  /** Absent for a pull cluster, whose agent brings its own. */
  access?: MemberAccess;
  /** They are here and not in the Works, so a change to one makes no revision and no write. */
  healthRules?: NamedHealthRule[];
}

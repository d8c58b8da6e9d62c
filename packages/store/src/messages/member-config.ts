import type { MemberAccess, NamedHealthRule, ScaleSettings } from '@flotilla/core';

export interface MemberConfig extends ScaleSettings {
  hubName: string;
  /** Absent for a pull cluster, whose agent has its own credentials. */
  access?: MemberAccess;
  /** The rules are here and not in the Works, so changing one changes no Work and causes no write. */
  healthRules?: NamedHealthRule[];
}

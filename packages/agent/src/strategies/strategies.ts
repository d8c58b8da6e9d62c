import type { ApplyRules, StrategyName } from '@flotilla/core';
import { mergePatch } from './merge-patch.ts';
import { serverSideApply } from './server-side-apply.ts';
import { nothing, type Strategy } from './strategy.ts';
import { update } from './update.ts';

const strategies: Record<StrategyName, Strategy> = {
  ServerSideApply: serverSideApply,
  Update: update,
  MergePatch: mergePatch,
  ThreeWayMerge: { ...mergePatch, inferKeys: true },
  CreateOnly: { ...mergePatch, maintains: 'marks' },
  ReadOnly: { maintains: 'nothing', inferKeys: false, whenAbsent: () => nothing, whenPresent: () => nothing },
};

/** Without a schema a member may treat every list as atomic, so the agent merges lists itself. */
export function strategyFor(rules: ApplyRules, hasSchema = true): Strategy {
  const strategy = rules.strategy ?? 'ServerSideApply';
  if (hasSchema) return strategies[strategy];
  return { ...strategies[strategy === 'ServerSideApply' ? 'MergePatch' : strategy], inferKeys: true };
}

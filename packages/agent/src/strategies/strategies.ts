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

export function strategyFor({ strategy }: ApplyRules): Strategy {
  return strategies[strategy ?? 'ServerSideApply'];
}

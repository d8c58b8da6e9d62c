import type { PlannedAction } from '@flotilla/core';

/** The most drastic first. */
const actions: Record<PlannedAction, { sign: string; label: string }> = {
  delete: { sign: '-', label: 'Delete' },
  replace: { sign: '-', label: 'Delete and create' },
  leave: { sign: '!', label: 'Leave there' },
  adopt: { sign: '~', label: 'Adopt' },
  change: { sign: '~', label: 'Change' },
  create: { sign: '+', label: 'Create' },
  none: { sign: ' ', label: 'No write' },
};

const order = Object.keys(actions);

export function mostDrasticFirst(left: { action: PlannedAction }, right: { action: PlannedAction }): number {
  return order.indexOf(left.action) - order.indexOf(right.action);
}

export function ActionTag({ action }: { action: PlannedAction }) {
  return (
    <span className="tag" data-sign={actions[action].sign}>
      {actions[action].label}
    </span>
  );
}

/** The manual's tables of gauges and of routes' roles, from the tables that the hub runs on. */
import { grouped } from '@flotilla/core';
import { routeAccess, type Access } from '../../packages/hub/src/access/route-access.ts';
import { gauges } from '../../packages/hub/src/monitoring/metrics/gauges.ts';
import { table } from './markdown.ts';

const codeList = (names: readonly string[]) => names.map((name) => `\`${name}\``).join(', ');

export function gaugeTable(): string {
  return table(
    ['Gauge', 'Labels', 'Meaning'],
    gauges.map(({ name, labelNames, help }) => [codeList([name]), codeList(labelNames), help]),
  );
}

function describeAccess(access: Access): string {
  if (access === 'open') return 'No token';
  const isForAnyToken = access.namespaceScoped || access.role === 'admin';
  return `\`${access.role}\`${isForAnyToken ? '' : ', with no namespace limit'}`;
}

/** Such as `POST clusters/NAME/scale`, for `POST /flotilla/v1/clusters/:cluster/scale`. */
export function shortRoute(route: string): string {
  return route.replace('/flotilla/v1/', '').replace(':cluster', 'NAME');
}

export function roleTable(): string {
  const groups = grouped([...routeAccess], ([, access]) => describeAccess(access));
  return table(
    ['Needs', 'Routes'],
    [...groups].map(([needs, routes]) => [needs, codeList(routes.map(([route]) => shortRoute(route)))]),
  );
}

import { roles, type DashboardUser, type Role } from '@flotilla/core';
import { createContext, use } from 'react';

export const UserContext = createContext<DashboardUser>({ hub: '', name: '', role: 'viewer' });

export const useUser = () => use(UserContext);

/** Whether the token may look at, and by its role act on, what is in this namespace. Cluster-scoped objects have none. */
export function useCanAccess({ namespace }: { namespace: string }): boolean {
  return useUser().namespaces?.includes(namespace) ?? true;
}

/** Only for what to offer. The hub decides. */
export function useHasRole(least: Role): boolean {
  return roles.indexOf(useUser().role) >= roles.indexOf(least);
}

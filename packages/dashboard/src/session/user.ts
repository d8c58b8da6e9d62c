import { roles, type DashboardUser, type Role } from '@flotilla/core';
import { createContext, use } from 'react';

export const UserContext = createContext<DashboardUser>({ hub: '', name: '', role: 'viewer' });

export const useUser = () => use(UserContext);

/** Only for what to offer. The hub decides. */
export function useHasRole(least: Role): boolean {
  return roles.indexOf(useUser().role) >= roles.indexOf(least);
}

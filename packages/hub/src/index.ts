export { DataFolder } from './running/data-folder/data-folder.ts';
export { startHub, type Hub, type HubOptions } from './running/hub.ts';
export { routeAccess } from './access/route-access.ts';

export { DataFolder } from './data-folder/data-folder.ts';
export { startHub, type Hub, type HubOptions } from './hub.ts';
export { routeAccess } from './api/route-access.ts';

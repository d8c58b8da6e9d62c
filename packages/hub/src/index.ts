export { DataFolder } from './data-folder/data-folder.ts';
export { makeFolder } from './data-folder/files.ts';
export { startHub, type Hub, type HubOptions } from './hub.ts';
export { routeAccess } from './api/route-access.ts';

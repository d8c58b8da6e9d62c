export { gatherMaterial } from './material.ts';
export { documentV2, encodedV2 } from './v2.ts';
export { documentV3 } from './v3.ts';

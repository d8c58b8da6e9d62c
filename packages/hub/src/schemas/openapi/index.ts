export { gatherMaterial } from '../openapi.ts';
export { documentV2, encodedV2 } from '../../../../apiserver/src/openapi/v2.ts';
export { documentV3 } from '../../../../apiserver/src/openapi/v3.ts';

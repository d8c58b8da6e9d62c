export { Fault, hubKinds } from '@flotilla/core';
export type {
  ApplyOptions,
  ApplyResult,
  FleetStatus,
  KindInfo,
  ObjectRef,
  Resource,
  TemplateStatus,
} from '@flotilla/core';
export { HubClient, type Named, type Selection, type WatchEvent } from './client.ts';
export type { ClientOptions, Fetch } from './transport.ts';

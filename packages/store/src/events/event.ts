import { readableName, refOfKey, type ObjectKey } from '@flotilla/core';

/** Something that happened to a template on one cluster. */
export interface Occurrence {
  template: ObjectKey;
  templateUid: string;
  apiVersion: string;
  cluster: string;
  reason: 'Applied' | 'Failed' | 'Removed' | 'Left';
  message: string;
  lastAt: number;
}

/** The occurrences that have one message. */
export interface TemplateEvent extends Occurrence {
  id: string;
  count: number;
  firstAt: number;
  /** The resource version. Events have a sequence of their own, apart from the catalog's. */
  version: number;
}

export interface EventChange {
  version: number;
  before?: TemplateEvent;
  after?: TemplateEvent;
}

export interface EventName {
  namespace: string;
  name: string;
}

export const eventLifeMs = 3600_000;

/** How many warnings a template keeps, and how many other Events. They have separate room, so no success hides a failure. */
export const eventsPerTemplate = 40;

const idLength = 36;

export const isWarning = ({ reason }: Occurrence) => reason === 'Failed' || reason === 'Left';

/** As in Kubernetes, a cluster-scoped object's Events are in `default`. */
export const eventNamespace = (objectNamespace: string) => objectNamespace || 'default';

export function nameOfEvent({ template, id }: Pick<TemplateEvent, 'template' | 'id'>): EventName {
  const ref = refOfKey(template);
  return { namespace: eventNamespace(ref.namespace), name: readableName(ref, id) };
}

/**
 * Events are stored in groups, by their namespace and their name without its ID, as in `shop web-`. So both an object's
 * name and an Event's name lead to one group, and groups sort by namespace.
 */
export function groupOfTemplate(template: ObjectKey): string {
  const { namespace, name } = nameOfEvent({ template, id: '' });
  return `${namespace} ${name}`;
}

export const groupOfName = ({ namespace, name }: EventName) => `${namespace} ${name.slice(0, -idLength)}`;

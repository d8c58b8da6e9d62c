import { isKind, keyOf, listAt, mapAt, refOfKey, stringAt, valueAt } from '@flotilla/core';
import type { GroupKind, Json, ObjectKey, Resource } from '@flotilla/core';

export function isWebhook({ group, kind }: GroupKind): boolean {
  return group === 'admissionregistration.k8s.io' && kind.endsWith('WebhookConfiguration');
}

/** Whether objects of this kind make the member's API server depend on a Service to answer requests. */
export function hasBackends(kind: GroupKind): boolean {
  return isWebhook(kind) || isKind(kind, { group: 'apiregistration.k8s.io', kind: 'APIService' });
}

function serviceKey(reference: Json | undefined): ObjectKey | [] {
  const [namespace, name] = [stringAt(reference, 'namespace'), stringAt(reference, 'name')];
  return namespace && name ? keyOf({ group: '', kind: 'Service', namespace, name }) : [];
}

/** The Services that a webhook configuration or APIService calls. `vital` omits those with failurePolicy Ignore. */
export function servicesCalledBy(manifest: Resource | undefined): Record<'all' | 'vital', ObjectKey[]> {
  const webhooks = listAt(manifest, 'webhooks');
  const keysOf = (some: Json[]) =>
    [valueAt(manifest, 'spec', 'service'), ...some.map((one) => valueAt(one, 'clientConfig', 'service'))].flatMap(
      serviceKey,
    );
  return {
    all: keysOf(webhooks),
    vital: keysOf(webhooks.filter((one) => stringAt(one, 'failurePolicy') !== 'Ignore')),
  };
}

/** Whether a template is one of these Services, or runs pods that one of them selects. */
export function isBackendOf(
  services: readonly ObjectKey[],
  key: ObjectKey,
  manifestOf: (key: ObjectKey) => Resource | undefined,
): boolean {
  const { kind, namespace } = refOfKey(key);
  return services.some((service) => {
    if (service === key) return true;
    if (refOfKey(service).namespace !== namespace) return false;
    const selector = Object.entries(mapAt(manifestOf(service), 'spec', 'selector'));
    const pod = kind === 'Pod' ? manifestOf(key) : valueAt(manifestOf(key), 'spec', 'template');
    return selector.length > 0 && selector.every(([name, value]) => valueAt(pod, 'metadata', 'labels', name) === value);
  });
}

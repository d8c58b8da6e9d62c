import type { HealthRuleSpec } from '@flotilla/core';
import type { Expressions } from './judge.ts';

/**
 * Rules for popular kinds that the status conventions judge badly. Each follows its operator's API types. `failedWhen`
 * ends a wait and a rollout, so it is only for failures that the operator will not retry.
 */

const each = (group: string, kinds: string[], expressions: Expressions): HealthRuleSpec[] =>
  kinds.map((kind) => ({ group, kind, ...expressions }));

/** CEL: the condition `c` is about the current generation. */
const isCurrent = '(!has(c.observedGeneration) || c.observedGeneration >= metadata.generation)';

const condition = (type: string, status: string, more = 'true') =>
  `(has(status.conditions) && status.conditions.exists(c, c.type == "${type}" && c.status == "${status}" && ${isCurrent} && ${more}))`;

/** Istio writes a status only if it is set up to analyse its configuration. */
const istio: Expressions = {
  healthyWhen: `!${condition('Reconciled', 'False')} && !${condition('Accepted', 'False')} && !${condition('Ready', 'False')} &&
    (!has(status.validationMessages) || !status.validationMessages.exists(m, has(m.level) && m.level in ["ERROR", 3]))`,
};

/** Gloo writes its state as a word or a number, either once or for each of its installations. */
const gloo: Expressions = {
  healthyWhen: `has(status.statuses)
    ? size(status.statuses) > 0 && status.statuses.all(name, status.statuses[name].state in ["Accepted", 1])
    : status.state in ["Accepted", 1]`,
  message: 'status.reason',
};

export const shippedRules: readonly HealthRuleSpec[] = [
  {
    group: 'argoproj.io',
    kind: 'Rollout',
    // Releases before 1.0 have no phase.
    healthyWhen: `has(status.phase) ? status.phase == "Healthy" :
      ${condition('Available', 'True')} && !${condition('InvalidSpec', 'True')} && !${condition('Progressing', 'False')} &&
      status.updatedReplicas == status.replicas && status.availableReplicas >= status.replicas`,
    failedWhen: condition('Progressing', 'False', 'c.reason in ["RolloutAborted", "ProgressDeadlineExceeded"]'),
  },
  ...each('argoproj.io', ['AnalysisRun', 'Experiment'], {
    healthyWhen: 'status.phase == "Successful"',
    failedWhen: 'status.phase in ["Failed", "Error"]',
  }),
  {
    group: 'cdi.kubevirt.io',
    kind: 'DataVolume',
    healthyWhen: 'status.phase in ["Succeeded", "WaitForFirstConsumer", "PendingPopulation"]',
  },
  {
    group: 'cert-manager.io',
    kind: 'Certificate',
    // A certificate that is being renewed is still good.
    healthyWhen: condition('Ready', 'True'),
  },
  {
    group: 'cert-manager.io',
    kind: 'CertificateRequest',
    healthyWhen: condition('Ready', 'True'),
    failedWhen: `${condition('Denied', 'True')} || ${condition('InvalidRequest', 'True')} ||
      ${condition('Ready', 'False', 'c.reason == "Failed"')}`,
  },
  {
    group: 'flink.apache.org',
    kind: 'FlinkDeployment',
    healthyWhen: `status.jobManagerDeploymentStatus == "READY" && (!has(status.error) || status.error == "") &&
      (!has(status.lifecycleState) || status.lifecycleState == "STABLE") &&
      (!has(spec.job) || status.jobStatus.state in ["RUNNING", "FINISHED"])`,
  },
  ...each('gateway.networking.k8s.io', ['HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'UDPRoute'], {
    // A route that no controller has accepted serves nothing, however long it waits.
    healthyWhen: `status.parents.exists(p, p.conditions.exists(c, c.type == "Accepted" && ${isCurrent})) &&
      status.parents.all(p, p.conditions.all(c, !${isCurrent} ||
        (c.type in ["Accepted", "ResolvedRefs", "Programmed"] ? c.status == "True" :
          c.type != "PartiallyInvalid" || c.status != "True")))`,
  }),
  ...each(
    'gateway.solo.io',
    ['Gateway', 'MatchableHttpGateway', 'RouteOption', 'RouteTable', 'VirtualHostOption', 'VirtualService'],
    gloo,
  ),
  ...each('gloo.solo.io', ['Proxy', 'Settings', 'Upstream', 'UpstreamGroup'], gloo),
  {
    group: 'grafana.integreatly.org',
    kind: 'Grafana',
    healthyWhen: 'status.stage == "complete" && status.stageStatus == "success"',
  },
  ...each('monitoring.coreos.com', ['ServiceMonitor', 'PodMonitor', 'Probe', 'PrometheusRule', 'ScrapeConfig'], {
    // These kinds get a status only behind a feature gate.
    healthyWhen: `!has(status.bindings) ||
      status.bindings.all(b, !has(b.conditions) || b.conditions.all(c, c.type != "Accepted" || c.status == "True"))`,
  }),
  ...each(
    'networking.istio.io',
    ['VirtualService', 'DestinationRule', 'Gateway', 'ServiceEntry', 'Sidecar', 'EnvoyFilter', 'WorkloadGroup'],
    istio,
  ),
  {
    group: 'operators.coreos.com',
    kind: 'Subscription',
    // An install plan may be deleted once it has run. An upgrade that awaits approval leaves the installed version running.
    healthyWhen: `status.installedCSV != "" &&
      (status.state == "AtLatestKnown" || ${condition('InstallPlanPending', 'True', 'c.reason == "RequiresApproval"')}) &&
      !${condition('InstallPlanFailed', 'True')} && !${condition('ResolutionFailed', 'True')} &&
      !${condition('BundleUnpackFailed', 'True')} && !${condition('CatalogSourcesUnhealthy', 'True')}`,
  },
  { group: 'operators.coreos.com', kind: 'ClusterServiceVersion', healthyWhen: 'status.phase == "Succeeded"' },
  { group: 'postgresql.cnpg.io', kind: 'Cluster', healthyWhen: 'status.phase == "Cluster in healthy state"' },
  ...each('security.istio.io', ['AuthorizationPolicy', 'PeerAuthentication', 'RequestAuthentication'], istio),
  {
    group: 'source.toolkit.fluxcd.io',
    kind: 'HelmRepository',
    // A repository of type oci is only data, which no controller reconciles.
    healthyWhen: `(has(spec.type) && spec.type == "oci") || ${condition('Ready', 'True')}`,
  },
  { group: 'telemetry.istio.io', kind: 'Telemetry', ...istio },
];

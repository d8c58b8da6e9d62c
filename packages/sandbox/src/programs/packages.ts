const kubernetesVersion = '1.34';

/** The conda-forge package that holds each program. */
export const packageOf = {
  'redis-server': 'redis-server',
  'redis-cli': 'redis-server',
  etcd: 'etcd',
  'kube-apiserver': `kubernetes-server=${kubernetesVersion}`,
  'kube-controller-manager': `kubernetes-server=${kubernetesVersion}`,
  kubectl: `kubernetes-client=${kubernetesVersion}`,
  helm: 'kubernetes-helm',
  kustomize: 'kustomize',
  'docker-compose': 'docker-compose',
} as const;

export type Program = keyof typeof packageOf;

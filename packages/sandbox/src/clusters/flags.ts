import { loopback } from '../processes/free-port.ts';
import type { Credentials } from './credentials.ts';

type Files = Credentials['files'];

export function apiServerFlags(name: string, port: number, files: Files, etcdUrl: string): string[] {
  return [
    ...servingFlags(port, files),
    `--etcd-servers=${etcdUrl}`,
    `--etcd-prefix=/${name}`,
    `--advertise-address=${loopback}`,
    // The reconciler refuses a loopback address as an endpoint.
    '--endpoint-reconciler-type=none',
    // The server dials a Service's address for a webhook or an APIService; in this range that stays on the machine.
    '--service-cluster-ip-range=127.128.0.0/16',
    '--allow-privileged',
    '--authorization-mode=RBAC',
    `--token-auth-file=${files.tokens}`,
    `--service-account-issuer=https://${loopback}:${port}`,
    `--service-account-key-file=${files.serviceAccountKey}`,
    `--service-account-signing-key-file=${files.serviceAccountKey}`,
  ];
}

export function controllerManagerFlags(controllers: string[], port: number, files: Files): string[] {
  return [
    ...servingFlags(port, files),
    `--controllers=${controllers.join(',')}`,
    `--kubeconfig=${files.kubeconfig}`,
    '--leader-elect=false',
    // At the default of 20 requests a second, the garbage collector alone takes seconds to start.
    '--kube-api-qps=200',
    '--kube-api-burst=200',
    `--root-ca-file=${files.certificate}`,
    `--service-account-private-key-file=${files.serviceAccountKey}`,
  ];
}

function servingFlags(port: number, files: Files): string[] {
  return [
    `--bind-address=${loopback}`,
    `--secure-port=${port}`,
    `--tls-cert-file=${files.certificate}`,
    `--tls-private-key-file=${files.key}`,
  ];
}

import { Empty } from '../components/text.tsx';

export function NoClusters() {
  return (
    <Empty title="No cluster has joined" command="flotilla join NAME --cluster-kubeconfig FILE">
      Join one with its kubeconfig. It gets a service account, and nothing else is installed there.
    </Empty>
  );
}

# The hub needs nothing of the cluster that it runs in.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "flotilla-hub.metadata" . | nindent 2 }}
automountServiceAccountToken: false

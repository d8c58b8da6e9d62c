# Lets each cluster's team choose its own log level, and only reports any other edit.
apiVersion: flotilla.dev/v1alpha1
kind: ApplyPolicy
metadata:
  name: tuned-by-hand
spec:
  resourceSelectors:
    - { apiVersion: v1, kind: ConfigMap, name: tuning }
  drift: Report
  ignoreDifferences:
    - jsonPointers: [/data/log-level]
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: tuning
data:
  log-level: info
  cache-size: '100'

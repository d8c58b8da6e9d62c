# No such image exists, so this revision fails at the canary and is rolled back.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: storefront
  labels: { app: shop }
spec:
  replicas: 2
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: nginx
          image: nginx:bad

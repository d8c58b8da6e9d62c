apiVersion: v1
kind: ConfigMap
metadata:
  name: page
  namespace: hello
data:
  index.html: Hello from Flotilla
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: hello
spec:
  replicas: 2
  selector:
    matchLabels: { app: web }
  template:
    metadata:
      labels: { app: web }
    spec:
      containers:
        - name: nginx
          image: nginx:1.27
          ports:
            - containerPort: 80
          volumeMounts:
            - { name: page, mountPath: /usr/share/nginx/html }
      volumes:
        - name: page
          configMap: { name: page }
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: hello
spec:
  selector: { app: web }
  ports:
    - port: 80

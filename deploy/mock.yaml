# The mock as a Deployment and a Service. Set the image to where you pushed the Dockerfile's build.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: inferpace-mock
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: inferpace-mock}
  template:
    metadata:
      labels: {app.kubernetes.io/name: inferpace-mock}
      # For a Prometheus that finds pods by annotation. With the Prometheus Operator, apply monitoring.yaml.
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8000"
        prometheus.io/path: /metrics
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Longer than the pause below plus --drain-timeout.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mock
          image: inferpace
          imagePullPolicy: IfNotPresent
          # Without --max-num-seqs nothing would queue, and an autoscaler would see no load.
          args: [serve, --tps=50, --ttft=200ms, --max-num-seqs=256, --log-format=json]
          env:
            - name: INFERPACE_REPLICA_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            # Go's collector does not see the memory limit below.
            - {name: GOMEMLIMIT, value: 768MiB}
          ports:
            - {name: http, containerPort: 8000}
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /v2/health/live, port: http}
            timeoutSeconds: 5
          lifecycle:
            # The Service stops sending new requests before the mock stops taking them.
            # This needs Kubernetes 1.30. Delete the hook on an older one: the image has no program that could sleep instead.
            preStop:
              sleep: {seconds: 5}
          # No CPU limit: throttling makes tokens late.
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: inferpace-mock
spec:
  selector: {app.kubernetes.io/name: inferpace-mock}
  ports:
    - {name: http, port: 8000, targetPort: http}
---
# Resolves to every ready pod, for a router or a scraper that finds its targets by DNS.
apiVersion: v1
kind: Service
metadata:
  name: inferpace-mock-pods
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: inferpace-mock}
  ports:
    - {name: http, port: 8000, targetPort: http}

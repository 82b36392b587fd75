# Has the Prometheus Operator scrape each pod of mock.yaml. Add the labels that your Prometheus selects PodMonitors by.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: inferpace-mock
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: inferpace-mock}
  podMetricsEndpoints:
    - {port: http, path: /metrics, interval: 5s}

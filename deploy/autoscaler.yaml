# Has KEDA scale the Deployment of mock.yaml by the length of its queues. Set serverAddress to your Prometheus.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: inferpace-mock
spec:
  scaleTargetRef: {name: inferpace-mock}
  minReplicaCount: 2
  maxReplicaCount: 16
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus-operated.monitoring.svc:9090
        query: sum(vllm:num_requests_waiting{pod=~"inferpace-mock-.*"})
        # Waiting requests for each pod.
        threshold: "4"
        # A query that finds no pod is an error, and not an empty queue.
        ignoreNullValues: "false"

# One load test on four pods, which leave their runs on a shared volume. docs/kubernetes.md has the steps.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: inferpace-runs
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: inferpace-bench
spec:
  completionMode: Indexed
  # These two and the N of --shard must agree.
  completions: 4
  parallelism: 4
  # A shard that ran again would send its load at the wrong time; one that fails must not stop the others.
  backoffLimitPerIndex: 0
  template:
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: bench
          image: inferpace
          imagePullPolicy: IfNotPresent
          args:
            - bench
            - --url=http://inferpace-mock:8000
            # The Service would answer each scrape from another pod. For server metrics, name each pod in a --metrics-url.
            - --metrics-url=none
            - --ready-timeout=1m
            - --rate=200
            - --duration=2m
            - --shard=$(SHARD)/4
            - --out=/runs/$(INFERPACE_SEED)/shard-$(SHARD)
          env:
            - name: SHARD
              valueFrom:
                fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-completion-index']"}
          # INFERPACE_SEED and INFERPACE_START_AT, which all shards share.
          envFrom:
            - configMapRef: {name: inferpace-run}
          volumeMounts:
            - {name: runs, mountPath: /runs}
          # No CPU limit: throttling would show up as send lag.
          resources:
            requests: {cpu: "1", memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      volumes:
        - name: runs
          persistentVolumeClaim: {claimName: inferpace-runs}

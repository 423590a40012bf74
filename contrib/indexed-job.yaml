# Sends an archive from eight pods, one shard each. A pod that is replaced resumes from its state file.
# Supply an image with sh and spanbridge, the two volume claims, the secret and the endpoint.
apiVersion: batch/v1
kind: Job
metadata:
  name: spanbridge-backfill
spec:
  completionMode: Indexed
  completions: 8 # The same as SHARDS.
  parallelism: 4
  backoffLimitPerIndex: 3
  podReplacementPolicy: Failed # A state file serves one process at a time.
  template:
    spec:
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        fsGroup: 65532
      containers:
        - name: send
          image: registry.example.com/spanbridge:0.1.0
          workingDir: /backfill
          command:
            - sh
            - -c
            - |
              shard=`expr "$JOB_COMPLETION_INDEX" + 1`
              exec spanbridge send archive --shard "$shard/$SHARDS" --jobs 2 \
                --bearer-token-file credentials/token --retry-for 30m \
                --state "state/$shard.db" --report "state/$shard.report.json" \
                --rejects "state/$shard.rejects.jsonl"
          env:
            - name: SHARDS
              value: "8"
            - name: OTEL_EXPORTER_OTLP_ENDPOINT
              value: https://backend.example.com
          resources:
            requests: {cpu: "2", memory: 128Mi}
          volumeMounts:
            - {name: archive, mountPath: /backfill/archive, readOnly: true}
            - {name: credentials, mountPath: /backfill/credentials, readOnly: true}
            - {name: state, mountPath: /backfill/state}
      volumes:
        - name: archive
          persistentVolumeClaim: {claimName: trace-archive, readOnly: true}
        - name: credentials
          secret: {secretName: otlp-token}
        - name: state # ReadWriteMany, on a file system with working locks.
          persistentVolumeClaim: {claimName: spanbridge-state}

# For KubeRay 1.6 or later. docs/operations.md says how to make the image and the two secrets.
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: pinstripe
  namespace: pinstripe
spec:
  rayVersion: "2.61.0"
  # The operator makes a random token, in a secret named as the cluster is.
  authOptions:
    mode: token
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 300
  headGroupSpec:
    serviceType: ClusterIP
    rayStartParams:
      # It runs the stages' drivers. With no CPU for a worker here, the first piece of work starts a GPU pod.
      num-cpus: "0"
      object-store-memory: "500000000"
    template:
      spec:
        restartPolicy: Never
        containers:
          - name: ray-head
            image: pinstripe:0.3.0
            envFrom:
              - secretRef: {name: pinstripe-environment}
            resources:
              requests: {cpu: "8", memory: 32Gi}
              limits: {cpu: "8", memory: 32Gi}
            volumeMounts:
              - {name: settings, mountPath: /etc/pinstripe, readOnly: true}
        volumes:
          - name: settings
            secret: {secretName: pinstripe-settings}
  workerGroupSpecs:
    - groupName: gpu
      replicas: 0
      minReplicas: 0
      maxReplicas: 8
      rayStartParams:
        object-store-memory: "500000000"
      template:
        spec:
          restartPolicy: Never
          tolerations:
            - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
          containers:
            - name: ray-worker
              image: pinstripe:0.3.0
              envFrom:
                - secretRef: {name: pinstripe-environment}
              resources:
                requests: {cpu: "7", memory: 28Gi, ephemeral-storage: 60Gi, nvidia.com/gpu: "1"}
                limits: {cpu: "7", memory: 28Gi, nvidia.com/gpu: "1"}

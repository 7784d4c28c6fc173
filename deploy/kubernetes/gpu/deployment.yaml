# Merged into ../cpu/deployment.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nerlink
spec:
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: nerlink
          image: nerlink:0.1.0-gpu
          env:
            # A pod without a usable GPU fails, where auto would serve slowly.
            - {name: NERLINK_DEVICE, value: cuda}
          # Tokenizing, candidates and ranking stay on the CPU, in one worker a core.
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {cpu: "4", memory: 8Gi, nvidia.com/gpu: "1"}

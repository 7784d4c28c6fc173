apiVersion: apps/v1
kind: Deployment
metadata:
  name: nerlink
  labels:
    app.kubernetes.io/name: nerlink
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app.kubernetes.io/name: nerlink}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata:
      labels: {app.kubernetes.io/name: nerlink}
    spec:
      automountServiceAccountToken: false
      # Or every service whose name starts with nerlink would add NERLINK_* variables.
      enableServiceLinks: false
      # More than the preStop sleep and NERLINK_GRACE_SECONDS together.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: nerlink}
      containers:
        - name: nerlink
          image: nerlink:0.1.0
          args: [serve]
          env:
            - {name: NERLINK_PORT, value: "50051"}
            - {name: NERLINK_HTTP_PORT, value: "8080"}
            # The kubelet's gRPC probes cannot use TLS.
            - {name: NERLINK_HEALTH_PORT, value: "50052"}
            # A client looks for new replicas when it reconnects.
            - {name: NERLINK_MAX_CONNECTION_AGE, value: "60"}
            - {name: NERLINK_GRACE_SECONDS, value: "25"}
            - {name: NERLINK_TOKEN_FILE, value: /secrets/token}
            - {name: NERLINK_TLS_CERT, value: /tls/tls.crt}
            - {name: NERLINK_TLS_KEY, value: /tls/tls.key}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: http, containerPort: 8080}
            - {name: health, containerPort: 50052}
          # Five minutes to open a large KB and warm up.
          startupProbe:
            grpc: {port: 50052}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc: {port: 50052}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          # A load does not turn health to NOT_SERVING. Having no worker does.
          livenessProbe:
            grpc: {port: 50052}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Time for the pod's address to leave DNS.
            preStop:
              sleep: {seconds: 5}
          # The server takes its number of workers from these limits.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: token, mountPath: /secrets, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: scratch, mountPath: /tmp}
      volumes:
        - name: token
          secret: {secretName: nerlink-token}
        - name: tls
          secret: {secretName: nerlink-tls}
        # The starter KB and a GPU's graphs and kernels are made here at start, and a store's KB is copied here.
        - name: scratch
          emptyDir: {sizeLimit: 2Gi}

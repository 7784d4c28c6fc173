# From the repository's root:
#   docker build -f deploy/Dockerfile -t nerlink:0.1.0 .
#   docker build -f deploy/Dockerfile -t nerlink:0.1.0-gpu --target gpu .

FROM python:3.11-slim-bookworm AS base
RUN groupadd --gid 10001 nerlink && useradd --uid 10001 --gid 10001 --no-create-home --shell /usr/sbin/nologin nerlink
# Beyond loopback, the server starts only with a token, client certificates or --allow-anonymous.
ENV NERLINK_HOST=0.0.0.0 \
    NERLINK_LOG_FORMAT=json \
    XDG_CACHE_HOME=/tmp/cache \
    PYTHONUNBUFFERED=1
EXPOSE 50051
ENTRYPOINT ["nerlink"]
CMD ["serve"]

# CUDA and cuDNN come as wheels, and the container runtime brings the driver.
FROM base AS gpu
RUN --mount=type=bind,target=/source pip install --no-cache-dir --only-binary :all: "/source[gpu,otel,s3]"
# GKE mounts the driver at /usr/local/nvidia. Cards after Hopper compile kernels at start, into the cache.
ENV NERLINK_DEVICE=cuda \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    CUDA_CACHE_PATH=/tmp/cuda-cache \
    CUDA_CACHE_MAXSIZE=1073741824
USER 10001:10001

FROM base AS cpu
RUN --mount=type=bind,target=/source pip install --no-cache-dir --only-binary :all: "/source[cpu,otel,s3]"
ENV NERLINK_DEVICE=cpu
USER 10001:10001

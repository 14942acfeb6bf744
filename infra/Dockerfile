# Build from the repository's root:
#   docker build --file infra/Dockerfile --target ray --tag pinstripe .
#   docker build --file infra/Dockerfile --target airflow --tag pinstripe-airflow .

FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1
RUN useradd --create-home --uid 1000 pinstripe \
    && install --directory --owner pinstripe /data /home/pinstripe/.cache /home/pinstripe/airflow \
    && python -m venv /opt/venv

FROM base AS ray-build
RUN apt-get update && apt-get install --yes --no-install-recommends g++
COPY . /source
# hnswlib would otherwise be built for this machine's processor alone.
RUN HNSWLIB_NO_NATIVE=1 pip install --constraint /source/constraints.txt /source

# Airflow only talks to Ray, so it gets none of Pinstripe's dependencies.
FROM base AS airflow
COPY . /source
RUN pip install --constraint /source/constraints.txt "apache-airflow[postgres]" \
    && pip install --no-deps /source
ENV AIRFLOW__CORE__DAGS_FOLDER=/source/dags AIRFLOW__CORE__LOAD_EXAMPLES=False
USER pinstripe

# Heads and workers, with or without a GPU: torch's wheel brings CUDA.
FROM base AS ray
# KubeRay's probes call wget, and Ray's launcher calls rsync and ssh.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends openssh-client rsync wget \
    && rm -r /var/lib/apt/lists/*
COPY --from=ray-build /opt/venv /opt/venv
# Both start Ray from a login shell, which resets the path. Without the last file, a head asks which cloud it is on.
RUN echo 'PATH=/opt/venv/bin:$PATH' > /etc/profile.d/pinstripe.sh \
    && echo '{}' > /home/pinstripe/ray_bootstrap_config.yaml \
    && chown pinstripe /home/pinstripe/ray_bootstrap_config.yaml
ENV RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=nowhere AWS_EC2_METADATA_DISABLED=true
USER pinstripe
WORKDIR /home/pinstripe

# Airflow, Ray and PostgreSQL on one machine. docs/operations.md says how to make the secrets and start it.
name: pinstripe

x-ray: &ray
  build: {context: .., dockerfile: infra/Dockerfile, target: ray}
  init: true
  restart: unless-stopped
  shm_size: 1gb
  environment:
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in infra/.env}
    PGPASSWORD: ${PINSTRIPE_DB_PASSWORD:?set it in infra/.env}
  volumes:
    - workspace:/data
    - models:/home/pinstripe/.cache
    - ./config:/etc/pinstripe:ro

x-airflow: &airflow
  build: {context: .., dockerfile: infra/Dockerfile, target: airflow}
  init: true
  restart: unless-stopped
  environment:
    AIRFLOW__DATABASE__SQL_ALCHEMY_CONN: postgresql+psycopg://airflow:${AIRFLOW_DB_PASSWORD:?set it in infra/.env}@airflow-db/airflow
    AIRFLOW__API__SECRET_KEY: ${AIRFLOW_SECRET_KEY:?set it in infra/.env}
    AIRFLOW__API_AUTH__JWT_SECRET: ${AIRFLOW_JWT_SECRET:?set it in infra/.env}
    AIRFLOW__CORE__EXECUTION_API_SERVER_URL: http://airflow:8080/execution/
    AIRFLOW__CORE__PARALLELISM: "12"
    AIRFLOW_CONN_PINSTRIPE_RAY: >-
      {"conn_type": "http", "host": "ray-head", "port": 8265, "password": "${RAY_AUTH_TOKEN}",
      "extra": {"workspace": "/data/workspace", "config": "/etc/pinstripe/pinstripe.toml"}}
  volumes:
    - airflow:/home/pinstripe/airflow
  depends_on:
    airflow-migrate: {condition: service_completed_successfully}

x-postgres: &postgres
  image: postgres:17
  restart: unless-stopped
  healthcheck:
    test: [CMD, pg_isready, --host, 127.0.0.1]
    interval: 5s
    retries: 20

services:
  db:
    <<: *postgres
    environment:
      POSTGRES_USER: pinstripe
      POSTGRES_PASSWORD: ${PINSTRIPE_DB_PASSWORD}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["db:/var/lib/postgresql/data"]

  ray-head:
    <<: *ray
    command: ray start --head --block --num-cpus=0 --dashboard-host=0.0.0.0 --object-store-memory=500000000
    ports: ["127.0.0.1:8265:8265"]
    depends_on:
      db: {condition: service_healthy}

  ray-worker:
    <<: *ray
    command: ray start --block --address=ray-head:6379 --object-store-memory=500000000
    depends_on: [ray-head]

  airflow-db:
    <<: *postgres
    environment:
      POSTGRES_USER: airflow
      POSTGRES_PASSWORD: ${AIRFLOW_DB_PASSWORD}
    volumes: ["airflow-db:/var/lib/postgresql/data"]

  airflow-migrate:
    <<: *airflow
    command: airflow db migrate
    restart: "no"
    depends_on:
      airflow-db: {condition: service_healthy}

  airflow:
    <<: *airflow
    command: airflow api-server
    ports: ["127.0.0.1:8080:8080"]

  airflow-scheduler:
    <<: *airflow
    command: airflow scheduler --skip-serve-logs

  airflow-dag-processor:
    <<: *airflow
    command: airflow dag-processor

volumes:
  workspace:
  models:
  db:
  airflow:
  airflow-db:

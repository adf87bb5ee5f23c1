# Kafka, two workers, a feeder, Prometheus and Grafana, published on loopback only.
#   export STREAMBAYES_TOKEN=$(openssl rand -hex 16)
#   docker compose -f docker/compose.yaml up --build
name: streambayes

x-streambayes: &streambayes
  build:
    context: ..
    dockerfile: docker/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  environment:
    STREAMBAYES_HTTP__TOKEN: ${STREAMBAYES_TOKEN:?set it to a secret of your own}
  volumes:
    - ./worker.toml:/etc/streambayes.toml:ro

x-worker: &worker
  <<: *streambayes
  command: [run, --config, /etc/streambayes.toml]
  restart: unless-stopped
  stop_grace_period: 40s
  depends_on:
    kafka: {condition: service_healthy}

services:
  kafka:
    image: apache/kafka:4.2.2
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    volumes:
      - kafka:/var/lib/kafka/data
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:9092", --list]
      interval: 15s
      timeout: 15s
      retries: 10

  worker-1:
    <<: *worker
    ports: ["127.0.0.1:8001:8000"]

  worker-2:
    <<: *worker
    ports: ["127.0.0.1:8002:8000"]

  # The demo's drifting stream, for about half an hour, with each label 200 events late.
  feeder:
    <<: *streambayes
    entrypoint: [sh, -c]
    command:
      - >-
        python -m consumers.demo.stream 100000
        | streambayes send - --config /etc/streambayes.toml --rate 50 --delay 200
    healthcheck: {disable: true}
    init: true
    restart: on-failure # until a worker has created the topics
    depends_on:
      worker-1: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    secrets: [token]
    volumes:
      - ../config/prometheus:/etc/prometheus:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${STREAMBAYES_TOKEN:?set it to a secret of your own}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streambayes.json
    volumes:
      - ../config/grafana/provisioning:/etc/grafana/provisioning:ro
      - ../config/grafana/dashboards:/etc/grafana/dashboards:ro

secrets:
  token:
    environment: STREAMBAYES_TOKEN

volumes:
  kafka:

# Three brokers, and Scrim with its stages apart. On one machine this shows the layout; it does not survive that machine.
#
#   (cd cluster && ./make-secrets)
#   mkdir -p keys/signer keys/gateway keys/stage anchor
#   export SCRIM_USER="$(id -u):$(id -g)" CRM_DSN=postgres://...
#   docker compose up -d n1 n2 n3
#   docker compose run --rm operator keys copy gateway /copies/gateway/keyring.json
#   docker compose run --rm operator keys copy stage /copies/stage/keyring.json
#   docker compose up -d --scale fetch=2
#   docker compose run --rm operator token --principal alice --role support --purpose support
name: scrim

x-broker: &broker
  image: nats:2.15
  command: [-c, nats.conf]
  working_dir: /etc/nats
  restart: unless-stopped

x-scrim: &scrim
  image: scrim
  build: {context: ../.., dockerfile: docs/deploy/Dockerfile}
  user: ${SCRIM_USER:?set it to the owner of keys and cluster/secrets}
  read_only: true
  tmpfs: ["/var/lib/scrim:mode=1777"]
  cap_drop: [ALL]
  depends_on: [n1, n2, n3]
  restart: unless-stopped
  stop_grace_period: 90s
  environment: {BROKER_USER: serve}
  configs: [{source: scrim, target: /etc/scrim/scrim.yaml}]
  secrets: [broker-ca, {source: serve-password, target: broker-password}]

services:
  n1:
    <<: *broker
    environment: {NATS_NAME: n1}
    volumes: ["./cluster:/etc/nats:ro", "n1:/var/lib/nats"]
  n2:
    <<: *broker
    environment: {NATS_NAME: n2}
    volumes: ["./cluster:/etc/nats:ro", "n2:/var/lib/nats"]
  n3:
    <<: *broker
    environment: {NATS_NAME: n3}
    volumes: ["./cluster:/etc/nats:ro", "n3:/var/lib/nats"]

  gateway:
    <<: *scrim
    command: [serve, --stages, gateway]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["./keys/gateway:/keys:ro"]

  # The only service that has the sources' secrets.
  fetch:
    <<: *scrim
    command: [serve, --stages, fetch]
    environment: {BROKER_USER: serve, CRM_DSN: "${CRM_DSN:?set it to the connection string of the source}"}
    volumes: ["./keys/stage:/keys:ro"]

  stages:
    <<: *scrim
    command: [serve, --stages, "authorize,correlate,scrub,validate"]
    volumes: ["./keys/stage:/keys:ro"]

  # The only service that has the signing key. Its state folder keeps the latest checkpoint outside the brokers.
  signer:
    <<: *scrim
    command: [serve, --stages, signer]
    tmpfs: []
    volumes: ["./keys/signer:/keys:ro", "./anchor:/var/lib/scrim"]

  # For commands. The first one makes the keyring.
  operator:
    <<: *scrim
    profiles: [commands]
    restart: "no"
    environment: {BROKER_USER: operator}
    secrets: [broker-ca, {source: operator-password, target: broker-password}]
    tmpfs: []
    volumes: ["./keys/signer:/keys", "./keys:/copies", "./anchor:/var/lib/scrim"]

configs:
  scrim: {file: scrim.yaml}

secrets:
  broker-ca: {file: cluster/secrets/ca.pem}
  serve-password: {file: cluster/secrets/serve.password}
  operator-password: {file: cluster/secrets/operator.password}

volumes: {n1: {}, n2: {}, n3: {}}

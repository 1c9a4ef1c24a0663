# The configuration that compose.yaml gives to every process. Replace all that follows telemetry with your own.
state: /var/lib/scrim
listen: ":8080"
broker:
  url: tls://n1:4222,tls://n2:4222,tls://n3:4222
  replicas: 3
  user: ${BROKER_USER}
  password: ${file:/run/secrets/broker-password}
  tls: {ca: /run/secrets/broker-ca}
  keyring: /keys/keyring.json
telemetry: {metrics: ":9464"}

sources:
  crm: {type: postgres, dsn: "${CRM_DSN}"}
entities:
  CUSTOMER:
    records:
      crm:
        table: customer
        key: id
        fields:
          name: {class: PII, namespace: PERSON_NAME}
          status: PUBLIC
security-policy:
  purposes: [support]
  roles:
    support: [READ_METADATA, READ_RECORDS, FIND_RECORDS]

# Small, but with each thing that changes a result's shape: sources that
# disagree, a redacted number, nulls, an instruction and a relation.
listen: 127.0.0.1:0

sources:
  crm: {type: file, path: crm.csv}
  billing: {type: file, path: billing.jsonl}
  ledger: {type: file, path: invoices.jsonl}

entities:
  CUSTOMER:
    records:
      crm:
        key: id
        fields:
          name: {class: PII, namespace: PERSON_NAME}
          email: {class: CONTACT, namespace: EMAIL}
          status: PUBLIC
          note: FREE_TEXT
      billing:
        key: id
        fields:
          name: {class: PII, namespace: PERSON_NAME}
          status: PUBLIC
          balance: FINANCIAL
    relations:
      invoices: {to: INVOICE, by: customer}
  INVOICE:
    records:
      ledger:
        key: id
        fields:
          customer: {ref: CUSTOMER}
          total: PUBLIC

security-policy:
  purposes: [investigation]
  roles:
    investigator: [GET_ENTITY_CONTEXT, COMPARE_ENTITY_SOURCES, READ_METADATA, READ_RECORDS, FIND_RECORDS, FIND_DUPLICATES, READ_TASKS, PROPOSE_CHANGES]

resources:
  strategy: Search the master layer first.
prompts:
  review: {description: What awaits a steward., prompt: Review the open tasks.}

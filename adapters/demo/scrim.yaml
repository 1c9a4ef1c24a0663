# Written by scrim demo. Everyone and everything in its data is invented.
state: ./state
listen: 127.0.0.1:8080
region: IE

sources:
  crm:      {type: file, path: data/crm.csv}
  accounts: {type: sqlite, path: data/accounts.db}
  orders:   {type: file, path: data/orders.jsonl}

entities:
  CUSTOMER:
    description: Someone who has bought from the garden shop.
    records:                        # in order of precedence
      crm:
        key: customerId
        updated: changed
        fields:
          customerName: {class: PII, namespace: PERSON_NAME}
          email: {class: CONTACT, namespace: EMAIL, search: exact}
          status: {class: PUBLIC, description: "ACTIVE, DORMANT or CLOSED."}
          phone: {class: CONTACT, namespace: PHONE, action: tokenise}
          address: {class: ADDRESS, namespace: ADDRESS}
          born: {class: PII, namespace: DATE_OF_BIRTH, layout: DD/MM/YYYY, action: generalise}
      accounts:
        table: account
        key: customer_id
        updated: changed
        fields:
          account_id: {class: PUBLIC, as: accountId}
          holder_name: {class: PII, namespace: PERSON_NAME, as: holderName}
          balance: FINANCIAL
          phone: {class: CONTACT, namespace: PHONE, action: tokenise}
          password_hash: CREDENTIAL
      orders:
        key: customer
        fields:
          orderId: {class: PUBLIC, description: The latest order.}
          customerName: {class: PII, namespace: PERSON_NAME}
          note: FREE_TEXT
          delivery.courierRef: PUBLIC
          delivery.notes[]: FREE_TEXT
    relations:
      invoices: {to: INVOICE, by: customer_id}
    views:
      contact:
        description: How to reach a customer, by the latest word from any source.
        attributes: {customerName: longest, email: precedence, phone: most-recent, address: precedence}

  INVOICE:
    description: A bill for one purchase.
    records:
      accounts:
        table: invoice
        key: invoice_id
        fields:
          customer_id: {ref: CUSTOMER}
          issued: {class: PUBLIC, type: date}
          total: {class: PUBLIC, description: In euros.}
          paid: PUBLIC
    relations:
      customer: {to: CUSTOMER, from: customer_id}
      lines: {to: INVOICE_LINE, by: invoice_id}
      products: {to: PRODUCT, through: INVOICE_LINE, by: invoice_id, from: product_id}

  INVOICE_LINE:
    description: One product on an invoice.
    records:
      accounts:
        table: invoice_line
        key: [invoice_id, product_id]
        fields:
          invoice_id: {ref: INVOICE}
          product_id: {ref: PRODUCT}
          quantity: PUBLIC
    relations:
      product: {to: PRODUCT, from: product_id}

  PRODUCT:
    description: Something that the shop sells, alone or as a kit.
    records:
      accounts:
        table: product
        key: product_id
        fields:
          name: PUBLIC
          product_type: PUBLIC
          is_kit: {class: PUBLIC, label: Sold as a kit}
          price: {class: PUBLIC, description: In euros.}
          valid_from: {class: PUBLIC, type: date}
          valid_to: {class: PUBLIC, type: date}
          supplier_id: {ref: SUPPLIER}
    relations:
      parts: {to: PRODUCT, through: KIT_PART, by: kit_id, from: part_id}

  KIT_PART:
    description: Says that one product is part of another.
    records:
      accounts:
        table: kit_part
        key: [kit_id, part_id]
        fields:
          kit_id: {ref: PRODUCT}
          part_id: {ref: PRODUCT}

  SUPPLIER:
    description: A firm that the shop buys from.
    records:
      accounts:
        table: supplier
        key: supplier_id
        fields:
          name: PUBLIC
          contact_name: {class: PII, namespace: PERSON_NAME, about: contact}
    relations:
      products: {to: PRODUCT, by: supplier_id}

security-policy:
  purposes: [investigation, support]
  roles:
    investigator: [GET_ENTITY_CONTEXT, COMPARE_ENTITY_SOURCES, READ_METADATA, READ_RECORDS, FIND_RECORDS, FIND_DUPLICATES, READ_TASKS, PROPOSE_CHANGES]
    support:                        # active customers and their invoices, without balances
      capabilities: [READ_METADATA, READ_RECORDS, FIND_RECORDS]
      purpose: support
      entities:
        CUSTOMER:
          hide: [balance]
          rows: [{field: status, operator: EQ, value: ACTIVE}]
        INVOICE:
          rows: [{inherit: customer_id}]
    # People, not agents.
    auditor: [VIEW_AUDIT, EXPORT_AUDIT]
    steward: [STEWARD_TASKS, REQUEST_REIDENTIFICATION, APPROVE_REIDENTIFICATION]
    operator: [OPERATE]
    clerk: [REVEAL]

resources:
  search-strategy:
    title: Where to look first
    description: Which entity answers which question.
    text: Search the masters view first. For how to reach a customer, use the contact view of CUSTOMER.

prompts:
  data-quality:
    description: Review how well the sources agree about some customers.
    prompt: Find five ACTIVE customers, compare their sources, and sum up which sources disagree on what.

local-caller: {roles: [investigator], purpose: investigation, case: CASE-1}

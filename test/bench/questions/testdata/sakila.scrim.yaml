sources:
  db: {type: postgres, dsn: "${DATABASE}", timeout: 1m}
entities:
  CUSTOMER:
    records:
      db:
        table: customer
        key: customer_id
        fields:
          first_name: {class: PII, namespace: PERSON_FIRST_NAME}
          last_name: {class: PII, namespace: PERSON_LAST_NAME}
          email: {class: CONTACT, namespace: EMAIL, action: tokenise}
          store_id: {ref: STORE}
          address_id: {ref: ADDRESS}
          active: PUBLIC
          create_date: PUBLIC
    relations:
      address: {to: ADDRESS, from: address_id}
      rentals: {to: RENTAL, by: customer_id}
      payments: {to: PAYMENT, by: customer_id}
  ADDRESS:
    records:
      db:
        table: address
        key: address_id
        fields:
          address: {class: ADDRESS, namespace: ADDRESS}
          postal_code: {class: ADDRESS, action: tokenise}
          phone: {class: CONTACT, namespace: PHONE, action: tokenise}
          city_id: {ref: CITY}
    relations:
      city: {to: CITY, from: city_id}
  CITY:
    records: {db: {table: city, key: city_id, fields: {city: {class: PUBLIC, as: name}, country_id: {ref: COUNTRY}}}}
    relations:
      country: {to: COUNTRY, from: country_id}
  COUNTRY:
    records: {db: {table: country, key: country_id, fields: {country: {class: PUBLIC, as: name}}}}
  STORE:
    records: {db: {table: store, key: store_id, fields: {address_id: {ref: ADDRESS}}}}
  STAFF:
    records:
      db:
        table: staff
        key: staff_id
        fields:
          first_name: {class: PII, namespace: PERSON_FIRST_NAME}
          last_name: {class: PII, namespace: PERSON_LAST_NAME}
          store_id: {ref: STORE}
  FILM:
    records:
      db:
        table: film
        key: film_id
        fields: {title: PUBLIC, rating: PUBLIC, length: PUBLIC, rental_duration: PUBLIC, rental_rate: PUBLIC, replacement_cost: PUBLIC}
    relations:
      copies: {to: INVENTORY, by: film_id}
      categories: {to: CATEGORY, through: FILM_CATEGORY, by: film_id, from: category_id}
  CATEGORY:
    records: {db: {table: category, key: category_id, fields: {name: PUBLIC}}}
    relations:
      films: {to: FILM, through: FILM_CATEGORY, by: category_id, from: film_id}
  FILM_CATEGORY:
    records: {db: {table: film_category, key: [film_id, category_id], fields: {film_id: {ref: FILM}, category_id: {ref: CATEGORY}}}}
  INVENTORY:
    records: {db: {table: inventory, key: inventory_id, fields: {film_id: {ref: FILM}, store_id: {ref: STORE}}}}
    relations:
      film: {to: FILM, from: film_id}
      rentals: {to: RENTAL, by: inventory_id}
  RENTAL:
    records:
      db:
        table: rental
        key: rental_id
        fields: {rental_date: PUBLIC, return_date: PUBLIC, inventory_id: {ref: INVENTORY}, customer_id: {ref: CUSTOMER}, staff_id: {ref: STAFF}}
    relations:
      copy: {to: INVENTORY, from: inventory_id}
      customer: {to: CUSTOMER, from: customer_id}
      payments: {to: PAYMENT, by: rental_id}
  PAYMENT:
    records:
      db:
        table: payment
        key: payment_id
        fields: {amount: PUBLIC, payment_date: PUBLIC, customer_id: {ref: CUSTOMER}, staff_id: {ref: STAFF}, rental_id: {ref: RENTAL}}
    relations:
      customer: {to: CUSTOMER, from: customer_id}
      rental: {to: RENTAL, from: rental_id}

security-policy:
  purposes: [analysis]
  roles:
    analyst: [GET_ENTITY_CONTEXT, READ_METADATA, READ_RECORDS, FIND_RECORDS]
local-caller: {roles: [analyst], purpose: analysis, case: CASE-1}

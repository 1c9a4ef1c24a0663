sources:
  db: {type: sqlite, path: "${DATABASE}", timeout: 1m}
entities:
  CUSTOMER:
    records:
      db:
        table: Customer
        key: CustomerId
        fields:
          FirstName: {class: PII, namespace: PERSON_FIRST_NAME}
          LastName: {class: PII, namespace: PERSON_LAST_NAME}
          Company: CONFIDENTIAL
          Address: {class: ADDRESS, namespace: ADDRESS}
          City: PUBLIC
          Country: PUBLIC
          Phone: {class: CONTACT, namespace: PHONE, action: tokenise}
          Email: {class: CONTACT, namespace: EMAIL, search: exact}
          SupportRepId: {ref: EMPLOYEE}
    relations:
      rep: {to: EMPLOYEE, from: SupportRepId}
      invoices: {to: INVOICE, by: CustomerId}
  EMPLOYEE:
    records:
      db:
        table: Employee
        key: EmployeeId
        fields:
          FirstName: {class: PII, namespace: PERSON_FIRST_NAME}
          LastName: {class: PII, namespace: PERSON_LAST_NAME}
          Title: PUBLIC
          HireDate: PUBLIC
          Phone: {class: CONTACT, namespace: PHONE, action: tokenise}
          ReportsTo: {ref: EMPLOYEE}
    relations:
      customers: {to: CUSTOMER, by: SupportRepId}
  INVOICE:
    records:
      db:
        table: Invoice
        key: InvoiceId
        fields: {CustomerId: {ref: CUSTOMER}, InvoiceDate: PUBLIC, BillingCity: PUBLIC, BillingCountry: PUBLIC, Total: PUBLIC}
    relations:
      customer: {to: CUSTOMER, from: CustomerId}
      lines: {to: LINE, by: InvoiceId}
  LINE:
    records:
      db:
        table: InvoiceLine
        key: InvoiceLineId
        fields: {InvoiceId: {ref: INVOICE}, TrackId: {ref: TRACK}, UnitPrice: PUBLIC, Quantity: PUBLIC}
    relations:
      invoice: {to: INVOICE, from: InvoiceId}
      track: {to: TRACK, from: TrackId}
  TRACK:
    records:
      db:
        table: Track
        key: TrackId
        fields:
          {Name: PUBLIC, AlbumId: {ref: ALBUM}, GenreId: {ref: GENRE}, MediaTypeId: {ref: MEDIA_TYPE}, Milliseconds: PUBLIC, UnitPrice: PUBLIC}
    relations:
      album: {to: ALBUM, from: AlbumId}
      genre: {to: GENRE, from: GenreId}
      media: {to: MEDIA_TYPE, from: MediaTypeId}
      lines: {to: LINE, by: TrackId}
  ALBUM:
    records: {db: {table: Album, key: AlbumId, fields: {Title: PUBLIC, ArtistId: {ref: ARTIST}}}}
    relations:
      artist: {to: ARTIST, from: ArtistId}
  ARTIST:
    records: {db: {table: Artist, key: ArtistId, fields: {Name: PUBLIC}}}
  GENRE:
    records: {db: {table: Genre, key: GenreId, fields: {Name: PUBLIC}}}
  MEDIA_TYPE:
    records: {db: {table: MediaType, key: MediaTypeId, fields: {Name: PUBLIC}}}
  PLAYLIST:
    records: {db: {table: Playlist, key: PlaylistId, fields: {Name: PUBLIC}}}
    relations:
      tracks: {to: TRACK, through: PLAYLIST_TRACK, by: PlaylistId, from: TrackId}
  PLAYLIST_TRACK:
    records: {db: {table: PlaylistTrack, key: [PlaylistId, TrackId], fields: {PlaylistId: {ref: PLAYLIST}, TrackId: {ref: TRACK}}}}

security-policy:
  purposes: [analysis]
  roles:
    analyst: [GET_ENTITY_CONTEXT, READ_METADATA, READ_RECORDS, FIND_RECORDS]
local-caller: {roles: [analyst], purpose: analysis, case: CASE-1}

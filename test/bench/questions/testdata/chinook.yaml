- role: revenue
  question: What were revenue, the number of invoices and the average invoice in each quarter since 2024?
  sql: |
    SELECT strftime('%Y-Q', InvoiceDate) || ((strftime('%m', InvoiceDate) + 2) / 3), round(sum(Total), 2), count(*), avg(Total)
    FROM Invoice WHERE InvoiceDate >= '2024-01-01' GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "INVOICE"}, "filter": {"field": "InvoiceDate", "operator": "GE", "value": "2024-01-01"},
     "groupBy": [{"field": "InvoiceDate", "by": "quarter", "as": "quarter"}],
     "measures": [{"op": "sum", "of": "Total", "as": "revenue"}, {"op": "count", "as": "invoices"}, {"op": "avg", "of": "Total", "as": "average"}]}

- role: revenue
  question: Which ten artists earn most, and how many units did they sell?
  sql: |
    SELECT Artist.Name, round(sum(l.UnitPrice * Quantity), 2), sum(Quantity) FROM InvoiceLine l JOIN Track USING (TrackId)
    JOIN Album USING (AlbumId) JOIN Artist USING (ArtistId) GROUP BY 1 ORDER BY 2 DESC
  aggregateRecords: |
    {"entity": {"name": "LINE"}, "groupBy": ["track.album.artist.Name"],
     "measures": [{"op": "sum", "of": "UnitPrice * Quantity", "as": "revenue"}, {"op": "sum", "of": "Quantity", "as": "units"}],
     "sort": [{"field": "revenue", "descending": true}], "pagination": {"limit": 10}}

- role: revenue
  question: How does each genre's revenue in 2025 compare with 2024?
  sql: |
    SELECT Genre.Name, round(sum(l.UnitPrice * Quantity) FILTER (WHERE InvoiceDate < '2025-01-01'), 2),
      round(sum(l.UnitPrice * Quantity) FILTER (WHERE InvoiceDate >= '2025-01-01'), 2)
    FROM InvoiceLine l JOIN Invoice USING (InvoiceId) JOIN Track USING (TrackId) JOIN Genre USING (GenreId)
    WHERE InvoiceDate >= '2024-01-01' GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "LINE"}, "filter": {"field": "invoice.InvoiceDate", "operator": "GE", "value": "2024-01-01"}, "groupBy": ["track.genre.Name"],
     "measures": [
       {"op": "sum", "of": "UnitPrice * Quantity", "filter": {"field": "invoice.InvoiceDate", "operator": "LT", "value": "2025-01-01"}, "as": "before"},
       {"op": "sum", "of": "UnitPrice * Quantity", "filter": {"field": "invoice.InvoiceDate", "operator": "GE", "value": "2025-01-01"}, "as": "after"}]}

- role: revenue
  question: How are invoices spread by size, in steps of five dollars?
  sql: SELECT CAST(Total / 5 AS integer) * 5, count(*), round(sum(Total), 2) FROM Invoice GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "INVOICE"}, "groupBy": [{"field": "Total", "by": 5, "as": "size"}],
     "measures": [{"op": "count", "as": "invoices"}, {"op": "sum", "of": "Total", "as": "revenue"}]}

- role: revenue
  question: What is the average lifetime value of a customer in each country?
  sql: |
    SELECT Country, round(sum(Total), 2), count(DISTINCT CustomerId), sum(Total) / count(DISTINCT CustomerId)
    FROM Customer JOIN Invoice USING (CustomerId) GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "INVOICE"}, "groupBy": ["customer.Country"],
     "measures": [{"op": "sum", "of": "Total", "as": "revenue"}, {"op": "countDistinct", "of": "customer", "as": "customers"},
                  {"of": "revenue / customers", "as": "value"}]}

- role: revenue
  question: How much of the catalogue has never sold, for each type of media?
  sql: |
    SELECT MediaType.Name, count(*), count(*) FILTER (WHERE TrackId NOT IN (SELECT TrackId FROM InvoiceLine))
    FROM Track JOIN MediaType USING (MediaTypeId) GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "TRACK"}, "groupBy": ["media.Name"],
     "measures": [{"op": "count", "as": "tracks"}, {"op": "count", "filter": {"relation": "lines", "operator": "NONE"}, "as": "unsold"}]}

- role: revenue
  question: Outside North America, what did each country spend, and on how many tracks?
  sql: |
    SELECT BillingCountry, round(sum(Total), 2), sum((SELECT sum(Quantity) FROM InvoiceLine l WHERE l.InvoiceId = i.InvoiceId))
    FROM Invoice i WHERE BillingCountry NOT IN ('USA', 'Canada') GROUP BY 1 ORDER BY 2 DESC
  aggregateRecords: |
    {"entity": {"name": "INVOICE"}, "filter": {"field": "BillingCountry", "operator": "NOT_IN", "value": ["USA", "Canada"]},
     "groupBy": ["BillingCountry"], "measures": [{"op": "sum", "of": "Total", "as": "revenue"}, {"op": "sum", "of": "lines.Quantity", "as": "tracks"}],
     "sort": [{"field": "revenue", "descending": true}]}

- role: support
  question: How many customers does each agent look after, in how many countries, and what have they spent?
  sql: |
    SELECT 'EMPLOYEE:' || SupportRepId, count(DISTINCT CustomerId), count(DISTINCT Country), round(sum(Total), 2)
    FROM Customer LEFT JOIN Invoice USING (CustomerId) GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "CUSTOMER"}, "groupBy": ["rep"],
     "measures": [{"op": "count", "as": "customers"}, {"op": "countDistinct", "of": "Country", "as": "countries"},
                  {"op": "sum", "of": "invoices.Total", "as": "spent"}]}

- role: support
  question: Who has bought nothing since the start of 2025, and who is their agent?
  sql: |
    SELECT 'CUSTOMER:' || CustomerId, Country, 'EMPLOYEE:' || SupportRepId FROM Customer
    WHERE CustomerId NOT IN (SELECT CustomerId FROM Invoice WHERE InvoiceDate >= '2025-01-01')
  findRecords: |
    {"entity": {"name": "CUSTOMER"}, "fields": ["Country", "SupportRepId"], "format": "table",
     "filter": {"relation": "invoices", "operator": "NONE", "filter": {"field": "InvoiceDate", "operator": "GE", "value": "2025-01-01"}}}

- role: support
  question: What are the last five tracks that customer 12 bought, and when?
  sql: |
    SELECT 'LINE:' || InvoiceLineId, Name, replace(InvoiceDate, ' ', 'T') FROM InvoiceLine JOIN Invoice USING (InvoiceId) JOIN Track USING (TrackId)
    WHERE CustomerId = 12 ORDER BY 3 DESC
  findRecords: |
    {"entity": {"name": "LINE"}, "filter": {"field": "invoice.CustomerId", "operator": "EQ", "value": 12}, "format": "table",
     "fields": ["track.Name", "invoice.InvoiceDate"], "sort": [{"field": "invoice.InvoiceDate", "descending": true}], "pagination": {"limit": 5}}

- role: support
  question: The files of the album "Big Ones" were faulty. Whom must we tell?
  sql: |
    SELECT DISTINCT 'CUSTOMER:' || CustomerId, Country FROM Customer JOIN Invoice USING (CustomerId) JOIN InvoiceLine USING (InvoiceId)
    JOIN Track USING (TrackId) JOIN Album USING (AlbumId) WHERE Title = 'Big Ones'
  findRecords: |
    {"entity": {"name": "CUSTOMER"}, "filter": {"field": "invoices.lines.track.album.Title", "operator": "EQ", "value": "Big Ones"},
     "fields": ["Country"], "format": "table"}

- role: support
  question: When did each customer in Brazil first and last buy?
  sql: |
    SELECT 'CUSTOMER:' || CustomerId, replace(min(InvoiceDate), ' ', 'T'), replace(max(InvoiceDate), ' ', 'T')
    FROM Customer JOIN Invoice USING (CustomerId) WHERE Country = 'Brazil' GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "INVOICE"}, "filter": {"field": "customer.Country", "operator": "EQ", "value": "Brazil"}, "groupBy": ["customer"],
     "measures": [{"op": "min", "of": "InvoiceDate", "as": "first"}, {"op": "max", "of": "InvoiceDate", "as": "last"}]}

- role: support
  question: How many tracks and minutes has each playlist, the empty ones too?
  sql: |
    SELECT 'PLAYLIST:' || PlaylistId, Playlist.Name, count(TrackId), sum(Milliseconds) / 60000.0
    FROM Playlist LEFT JOIN PlaylistTrack USING (PlaylistId) LEFT JOIN Track USING (TrackId) GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "PLAYLIST"}, "groupBy": ["id", "Name"],
     "measures": [{"op": "count", "of": "tracks.id", "as": "count"}, {"op": "sum", "of": "tracks.Milliseconds / 60000", "as": "minutes"}]}

- role: fraud
  question: How many invoices were billed to another country or city than the customer's own?
  sql: SELECT count(*) FROM Invoice JOIN Customer USING (CustomerId) WHERE BillingCountry <> Country OR BillingCity <> City
  aggregateRecords: |
    {"entity": {"name": "INVOICE"}, "measures": [{"op": "count", "as": "invoices"}],
     "filter": {"operator": "OR", "conditions": [{"field": "BillingCountry", "operator": "NE", "otherField": "customer.Country"},
                                                 {"field": "BillingCity", "operator": "NE", "otherField": "customer.City"}]}}

- role: fraud
  question: Does any invoice's total differ from the sum of its lines?
  sql: |
    SELECT 'INVOICE:' || InvoiceId, Total, round(sum(UnitPrice * Quantity), 2) AS lines FROM Invoice JOIN InvoiceLine USING (InvoiceId)
    GROUP BY 1 HAVING lines <> Total
  none: true
  aggregateRecords: |
    {"entity": {"name": "INVOICE"}, "groupBy": ["id"],
     "measures": [{"op": "sum", "of": "Total", "as": "billed"}, {"op": "sum", "of": "lines.UnitPrice * lines.Quantity", "as": "summed"}],
     "having": {"field": "billed", "operator": "NE", "otherField": "summed"}}

- role: fraud
  question: How many lines were sold under the list price, and how many at it?
  sql: |
    SELECT count(*) FILTER (WHERE l.UnitPrice < t.UnitPrice), count(*) FILTER (WHERE l.UnitPrice = t.UnitPrice)
    FROM InvoiceLine l JOIN Track t USING (TrackId)
  aggregateRecords: |
    {"entity": {"name": "LINE"},
     "measures": [{"op": "count", "filter": {"field": "UnitPrice", "operator": "LT", "otherField": "track.UnitPrice"}, "as": "under"},
                  {"op": "count", "filter": {"field": "UnitPrice", "operator": "EQ", "otherField": "track.UnitPrice"}, "as": "at"}]}

- role: fraud
  question: Do any employees share a phone number?
  sql: SELECT 'TOKEN:' || Phone, count(*) FROM Employee GROUP BY 1 HAVING count(*) > 1
  aggregateRecords: |
    {"entity": {"name": "EMPLOYEE"}, "groupBy": ["Phone"], "measures": [{"op": "count", "as": "employees"}],
     "having": {"field": "employees", "operator": "GT", "value": 1}}

- role: fraud
  question: Which are the largest invoices, whose are they, and who is the agent?
  sql: |
    SELECT 'INVOICE:' || InvoiceId, Total, 'CUSTOMER:' || CustomerId, 'EMPLOYEE:' || SupportRepId FROM Invoice JOIN Customer USING (CustomerId)
    ORDER BY 2 DESC
  findRecords: |
    {"entity": {"name": "INVOICE"}, "fields": ["Total", "CustomerId", "customer.SupportRepId"], "format": "table",
     "sort": [{"field": "Total", "descending": true}], "pagination": {"limit": 10}}

- role: fraud
  question: Which invoices are more than three times their customer's average?
  sql: |
    SELECT 'INVOICE:' || InvoiceId, Total FROM Invoice i WHERE Total > 3 * (SELECT avg(Total) FROM Invoice WHERE CustomerId = i.CustomerId)
  unanswered: A filter cannot use a measure.

- role: fraud
  question: Who spent more than twenty dollars in one week?
  sql: |
    SELECT 'CUSTOMER:' || CustomerId, strftime('%G-W%V', InvoiceDate), round(sum(Total), 2) FROM Invoice GROUP BY 1, 2 HAVING sum(Total) > 20
  aggregateRecords: |
    {"entity": {"name": "INVOICE"}, "groupBy": ["customer", {"field": "InvoiceDate", "by": "week", "as": "week"}],
     "measures": [{"op": "sum", "of": "Total", "as": "spent"}], "having": {"field": "spent", "operator": "GT", "value": 20}}

- role: revenue
  question: Who are our ten best customers by revenue?
  sql: SELECT 'CUSTOMER:' || customer_id, sum(amount) FROM payment GROUP BY 1 ORDER BY 2 DESC
  aggregateRecords: |
    {"entity": {"name": "PAYMENT"}, "groupBy": ["customer"], "measures": [{"op": "sum", "of": "amount", "as": "revenue"}],
     "sort": [{"field": "revenue", "descending": true}], "pagination": {"limit": 10}}

- role: revenue
  question: What did each store take each month, and from how many customers?
  sql: |
    SELECT 'STORE:' || i.store_id, to_char(payment_date, 'YYYY-MM'), sum(amount), count(DISTINCT p.customer_id)
    FROM payment p JOIN rental USING (rental_id) JOIN inventory i USING (inventory_id) GROUP BY 1, 2
  aggregateRecords: |
    {"entity": {"name": "PAYMENT"}, "groupBy": ["rental.copy.store_id", {"field": "payment_date", "by": "month", "as": "month"}],
     "measures": [{"op": "sum", "of": "amount", "as": "revenue"}, {"op": "countDistinct", "of": "customer", "as": "customers"}]}

- role: revenue
  question: Which categories earn most?
  sql: |
    SELECT name, sum(amount) FROM payment JOIN rental USING (rental_id) JOIN inventory USING (inventory_id)
    JOIN film_category USING (film_id) JOIN category USING (category_id) GROUP BY 1 ORDER BY 2 DESC
  aggregateRecords: |
    {"entity": {"name": "PAYMENT"}, "groupBy": ["rental.copy.film.categories.name"],
     "measures": [{"op": "sum", "of": "amount", "as": "revenue"}], "sort": [{"field": "revenue", "descending": true}]}

- role: revenue
  question: Which ten countries bring most revenue, and how many customers have we there?
  sql: |
    SELECT country, sum(amount), count(DISTINCT customer_id) FROM customer LEFT JOIN payment USING (customer_id)
    JOIN address USING (address_id) JOIN city USING (city_id) JOIN country USING (country_id) GROUP BY 1 ORDER BY 2 DESC
  aggregateRecords: |
    {"entity": {"name": "CUSTOMER"}, "groupBy": ["address.city.country.name"],
     "measures": [{"op": "sum", "of": "payments.amount", "as": "revenue"}, {"op": "count", "as": "customers"}],
     "sort": [{"field": "revenue", "descending": true}], "pagination": {"limit": 10}}

- role: revenue
  question: What are the average and the median payment for each film rating?
  sql: |
    SELECT rating::text, avg(amount), percentile_cont(0.5) WITHIN GROUP (ORDER BY amount)
    FROM payment JOIN rental USING (rental_id) JOIN inventory USING (inventory_id) JOIN film USING (film_id) GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "PAYMENT"}, "groupBy": ["rental.copy.film.rating"],
     "measures": [{"op": "avg", "of": "amount", "as": "average"}, {"op": "median", "of": "amount", "as": "median"}]}

- role: revenue
  question: How did revenue grow from each month to the next, in per cent?
  sql: |
    SELECT to_char(payment_date, 'YYYY-MM'), 100 * (sum(amount) / lag(sum(amount)) OVER (ORDER BY to_char(payment_date, 'YYYY-MM')) - 1)
    FROM payment GROUP BY 1
  unanswered: No measure can use another group's. One call gives each month's revenue, and the agent must divide.

- role: revenue
  question: How much did we take above the list price, as late fees, on each day of the week?
  sql: |
    SELECT to_char(payment_date, 'FMDay'), sum(amount - rental_rate)
    FROM payment JOIN rental USING (rental_id) JOIN inventory USING (inventory_id) JOIN film USING (film_id)
    WHERE amount > rental_rate GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "PAYMENT"}, "filter": {"field": "amount", "operator": "GT", "otherField": "rental.copy.film.rental_rate"},
     "groupBy": [{"field": "payment_date", "by": "weekday", "as": "day"}],
     "measures": [{"op": "sum", "of": "amount - rental.copy.film.rental_rate", "as": "fees"}]}

- role: support
  question: Which films has customer 75 still got, and since when?
  sql: |
    SELECT 'RENTAL:' || rental_id, title, rental_date FROM rental JOIN inventory USING (inventory_id) JOIN film USING (film_id)
    WHERE customer_id = 75 AND return_date IS NULL
  findRecords: |
    {"entity": {"name": "RENTAL"}, "fields": ["copy.film.title", "rental_date"], "format": "table",
     "filter": {"operator": "AND", "conditions": [{"field": "customer_id", "operator": "EQ", "value": 75},
                                                  {"field": "return_date", "operator": "IS_NULL"}]}}

- role: support
  question: How many rentals came back late?
  sql: |
    SELECT count(*) FROM rental JOIN inventory USING (inventory_id) JOIN film USING (film_id)
    WHERE return_date > rental_date + rental_duration * interval '1 day'
  aggregateRecords: |
    {"entity": {"name": "RENTAL"}, "measures": [{"op": "count", "as": "late"}],
     "filter": {"field": "days(rental_date, return_date)", "operator": "GT", "otherField": "copy.film.rental_duration"}}

- role: support
  question: Which ten rentals came back latest, and by how many days?
  sql: |
    SELECT 'RENTAL:' || rental_id, 'CUSTOMER:' || customer_id, extract(epoch FROM return_date - rental_date) / 86400 - rental_duration
    FROM rental JOIN inventory USING (inventory_id) JOIN film USING (film_id) ORDER BY 3 DESC NULLS LAST
  aggregateRecords: |
    {"entity": {"name": "RENTAL"}, "groupBy": ["id", "customer"],
     "measures": [{"op": "max", "of": "days(rental_date, return_date) - copy.film.rental_duration", "as": "late"}],
     "sort": [{"field": "late", "descending": true}], "pagination": {"limit": 10}}

- role: support
  question: At which hours of the day are the desks busiest?
  sql: SELECT to_char(rental_date, 'HH24'), count(*) FROM rental GROUP BY 1 ORDER BY 2 DESC
  aggregateRecords: |
    {"entity": {"name": "RENTAL"}, "groupBy": [{"field": "rental_date", "by": "hour", "as": "hour"}],
     "measures": [{"op": "count", "as": "rentals"}], "sort": [{"field": "rentals", "descending": true}], "pagination": {"limit": 5}}

- role: support
  question: Which films for children (G or PG) are in the catalogue with no copy in any store?
  sql: |
    SELECT 'FILM:' || film_id, title FROM film f
    WHERE rating IN ('G', 'PG') AND NOT EXISTS (SELECT 1 FROM inventory i WHERE i.film_id = f.film_id)
  findRecords: |
    {"entity": {"name": "FILM"}, "fields": ["title"], "format": "table",
     "filter": {"operator": "AND", "conditions": [{"field": "rating", "operator": "IN", "value": ["G", "PG"]},
                                                  {"relation": "copies", "operator": "NONE"}]}}

- role: support
  question: How many copies of ACADEMY DINOSAUR are on the shelf in each store?
  sql: |
    SELECT 'STORE:' || store_id, count(*) FROM inventory i JOIN film USING (film_id) WHERE title = 'ACADEMY DINOSAUR'
    AND NOT EXISTS (SELECT 1 FROM rental r WHERE r.inventory_id = i.inventory_id AND return_date IS NULL) GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "INVENTORY"}, "groupBy": ["store_id"], "measures": [{"op": "count", "as": "copies"}],
     "filter": {"operator": "AND", "conditions": [{"field": "film.title", "operator": "EQ", "value": "ACADEMY DINOSAUR"},
       {"relation": "rentals", "operator": "NONE", "filter": {"field": "return_date", "operator": "IS_NULL"}}]}}

- role: support
  question: For each member of staff, how many rentals did they handle, how many are still out, and how long do the others last?
  sql: |
    SELECT 'STAFF:' || staff_id, count(*), count(*) FILTER (WHERE return_date IS NULL), avg(extract(epoch FROM return_date - rental_date) / 86400)
    FROM rental GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "RENTAL"}, "groupBy": ["staff_id"],
     "measures": [{"op": "count", "as": "rentals"}, {"op": "count", "filter": {"field": "return_date", "operator": "IS_NULL"}, "as": "out"},
                  {"op": "avg", "of": "days(rental_date, return_date)", "as": "days"}]}

- role: fraud
  question: Who holds two or more unreturned films, and what would those cost to replace?
  sql: |
    SELECT 'CUSTOMER:' || customer_id, count(*), sum(replacement_cost) FROM rental JOIN inventory USING (inventory_id) JOIN film USING (film_id)
    WHERE return_date IS NULL GROUP BY 1 HAVING count(*) >= 2 ORDER BY 3 DESC
  aggregateRecords: |
    {"entity": {"name": "RENTAL"}, "filter": {"field": "return_date", "operator": "IS_NULL"}, "groupBy": ["customer"],
     "measures": [{"op": "count", "as": "films"}, {"op": "sum", "of": "copy.film.replacement_cost", "as": "cost"}],
     "having": {"field": "films", "operator": "GE", "value": 2}, "sort": [{"field": "cost", "descending": true}]}

- role: fraud
  question: Which payments were made by someone other than the customer who rented?
  sql: |
    SELECT 'PAYMENT:' || payment_id, amount, 'CUSTOMER:' || p.customer_id, 'CUSTOMER:' || r.customer_id
    FROM payment p JOIN rental r USING (rental_id) WHERE p.customer_id <> r.customer_id
  findRecords: |
    {"entity": {"name": "PAYMENT"}, "filter": {"field": "customer_id", "operator": "NE", "otherField": "rental.customer_id"},
     "fields": ["amount", "customer_id", "rental.customer_id"], "format": "table"}

- role: fraud
  question: Does either member of staff ring up more payments of zero?
  sql: SELECT 'STAFF:' || staff_id, count(*), count(*) FILTER (WHERE amount = 0) FROM payment GROUP BY 1
  aggregateRecords: |
    {"entity": {"name": "PAYMENT"}, "groupBy": ["staff_id"],
     "measures": [{"op": "count", "as": "payments"}, {"op": "count", "filter": {"field": "amount", "operator": "EQ", "value": 0}, "as": "free"}]}

- role: fraud
  question: Which postal codes do several customers share?
  sql: SELECT 'TOKEN:' || postal_code, count(*) FROM customer JOIN address USING (address_id) GROUP BY 1 HAVING count(*) > 1
  aggregateRecords: |
    {"entity": {"name": "CUSTOMER"}, "groupBy": ["address.postal_code"], "measures": [{"op": "count", "as": "customers"}],
     "having": {"field": "customers", "operator": "GT", "value": 1}}

- role: fraud
  question: Who rented seven or more films in one day?
  sql: SELECT 'CUSTOMER:' || customer_id, to_char(rental_date, 'YYYY-MM-DD'), count(*) FROM rental GROUP BY 1, 2 HAVING count(*) >= 7
  aggregateRecords: |
    {"entity": {"name": "RENTAL"}, "groupBy": ["customer", {"field": "rental_date", "by": "day", "as": "day"}],
     "measures": [{"op": "count", "as": "films"}], "having": {"field": "films", "operator": "GE", "value": 7}}

- role: fraud
  question: Which closed accounts still have a film out, and in which country are they?
  sql: |
    SELECT 'CUSTOMER:' || customer_id, country FROM customer c JOIN address USING (address_id) JOIN city USING (city_id) JOIN country USING (country_id)
    WHERE active = 0 AND EXISTS (SELECT 1 FROM rental r WHERE r.customer_id = c.customer_id AND return_date IS NULL)
  findRecords: |
    {"entity": {"name": "CUSTOMER"}, "fields": ["address.city.country.name"], "format": "table",
     "filter": {"operator": "AND", "conditions": [{"field": "active", "operator": "EQ", "value": 0},
       {"relation": "rentals", "operator": "ANY", "filter": {"field": "return_date", "operator": "IS_NULL"}}]}}

-- An invented broker of home and motor insurance, which keeps several agencies' rows in each table.
CREATE TABLE insurers (id integer PRIMARY KEY, name text, country_code text);
INSERT INTO insurers VALUES (1, 'Harlow Mutual', 'GB'), (2, 'Morgan Reed', 'IE'), (3, 'Castlegate Assurance', 'GB');
CREATE TABLE products (code text PRIMARY KEY, name text, description text, insurer_id integer REFERENCES insurers, base_rate numeric);
INSERT INTO products VALUES ('HOME', 'Home Cover', 'Covers the building and what is in it against fire, flood and theft', 1, 0.002), ('CAR', 'Motor Cover', NULL, 2, 0.04);
CREATE TABLE agents (id integer PRIMARY KEY, full_name text, commission_rate numeric, manager_id integer REFERENCES agents, is_active text);
INSERT INTO agents VALUES (1, 'Maeve Lindqvist', 0.1, NULL, 'Y'), (2, 'Tunde Okafor', 0.08, 1, 'N');
CREATE TABLE policyholders (tenant_id integer, id integer, first_name text, last_name text, date_of_birth date, country text, country_of_birth text, nationality text,
  occupation text, annual_income numeric, credit_score integer, smoker boolean, has_convictions boolean, marketing_opt_in boolean, gender_id integer REFERENCES lookup_values,
  PRIMARY KEY (tenant_id, id));
INSERT INTO policyholders VALUES (1, 1, 'Aoife', 'Byrne', '1980-02-03', 'Ireland', 'Ireland', 'Irish', 'Pilot', 91000, 710, 0, 0, 1, 1),
  (1, 2, 'Ravi', 'Patel', '1975-07-09', 'Ireland', 'India', 'Indian', 'Chef', 38000, 640, 1, 0, 0, 2), (2, 1, 'Maria', 'Santos', '1991-12-01', 'United Kingdom', 'Portugal', 'Portuguese', 'Vet', 52000, 690, 0, 1, 1, 1);
CREATE TABLE lookup_values (id integer PRIMARY KEY, sku text, name text);
INSERT INTO lookup_values VALUES (1, 'F', 'F'), (2, 'M', 'M');
CREATE TABLE policies (tenant_id integer, id integer, policy_number text, holder_id integer, product_code text REFERENCES products, agent_id integer REFERENCES agents,
  status text, start_date date, renewal_date date, annual_premium numeric, sum_insured numeric, balance numeric, PRIMARY KEY (tenant_id, id),
  FOREIGN KEY (tenant_id, holder_id) REFERENCES policyholders);
INSERT INTO policies VALUES (1, 1, 'P-100231', 1, 'HOME', 1, 'active', '2023-01-01', '2024-01-01', 640.5, 410000, 0),
  (1, 2, 'P-100232', 2, 'CAR', 2, 'lapsed', '2023-03-01', '2024-03-01', 910, 18000, 120.5), (2, 1, 'P-200017', 1, 'CAR', 2, 'active', '2023-06-01', '2024-06-01', 480, 9000, 40);
CREATE TABLE claims (id integer PRIMARY KEY, tenant_id integer, policy_id integer, status text, reported_date date, claim_amount numeric, paid_amount numeric, description text,
  injury_details text, adjuster_id integer, FOREIGN KEY (tenant_id, policy_id) REFERENCES policies);
INSERT INTO claims VALUES (1, 1, 2, 'open', '2023-08-09', 4200, NULL, 'Rear-ended at a junction', 'Whiplash', 1), (2, 2, 1, 'paid', '2023-10-09', 310, 260, 'Windscreen', NULL, 2);
CREATE TABLE invoices (id integer PRIMARY KEY, tenant_id integer, policy_id integer, issued_on date, amount numeric, tax numeric, balance_due numeric,
  FOREIGN KEY (tenant_id, policy_id) REFERENCES policies);
INSERT INTO invoices VALUES (1, 1, 1, '2023-01-01', 640.5, 32.03, 0), (2, 1, 2, '2023-03-01', 910, 45.5, 120.5);
CREATE TABLE payments (id integer PRIMARY KEY, invoice_id integer REFERENCES invoices, agent_id integer REFERENCES agents, amount numeric, method text, paid_at datetime, iban text);
INSERT INTO payments VALUES (1, 1, 1, 672.53, 'transfer', '2023-01-05 10:00:00', 'DE89370400440532013000'), (2, 2, 2, 835, 'card', '2023-03-05 10:00:00', NULL);
CREATE TABLE payouts (id integer PRIMARY KEY, agent_id integer REFERENCES agents, amount numeric, paid_at datetime);
INSERT INTO payouts VALUES (1, 1, 3100, '2023-01-31 10:00:00'), (2, 2, 2875.5, '2023-02-28 10:00:00');

-- readable AGENT: is_active
-- readable CLAIM: status reported_date claim_amount paid_amount
-- readable INSURER: country_code
-- readable INVOICE: id issued_on amount tax balance_due
-- readable PAYMENT: id amount method paid_at
-- readable PAYOUT: paid_at
-- readable POLICY: status start_date renewal_date annual_premium
-- readable POLICYHOLDER: country marketing_opt_in
-- readable PRODUCT: code name description base_rate
-- leads CLAIM: adjuster=AGENT policy.policyholder=POLICYHOLDER policy.product.insurer=INSURER
-- leads POLICYHOLDER: policies.claims=CLAIM
-- leads AGENT: manager=AGENT reports=AGENT
-- is INSURER: name=ORGANISATION_NAME
-- is PAYOUT: amount=FINANCIAL

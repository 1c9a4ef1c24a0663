-- An invented clinic, with short names in capitals and random keys.
CREATE TABLE patients (Id text PRIMARY KEY, BIRTHDATE date, DEATHDATE date, SSN text, PREFIX text, FIRST text, LAST text, MAIDEN text, RACE text, GENDER text, CITY text,
  COUNTRY text, LAT numeric, LON numeric, HEALTHCARE_EXPENSES numeric, ACTIVE boolean);
INSERT INTO patients VALUES ('6f1c2a9e-0b1d-4c57-9a55-0a5b6c7d8e01', '1970-02-03', NULL, '078-05-1120', 'Mrs.', 'Siobhan', 'Kelly', 'Walsh', 'white', 'F', 'Galway', 'IE', 53.27, -9.05, 1204.5, 1),
  ('6f1c2a9e-0b1d-4c57-9a55-0a5b6c7d8e02', '1988-11-30', NULL, '219-09-9999', 'Mr.', 'Wei', 'Zhang', NULL, 'asian', 'M', 'Cork', 'IE', 51.9, -8.47, 310, 0);
CREATE TABLE payers (Id text PRIMARY KEY, NAME text, PHONE text);
INSERT INTO payers VALUES ('11111111-0b1d-4c57-9a55-0a5b6c7d8e01', 'Harlow Mutual', '1-877-555-0100'), ('11111111-0b1d-4c57-9a55-0a5b6c7d8e02', 'Blue Ridge Health', NULL),
  ('11111111-0b1d-4c57-9a55-0a5b6c7d8e03', 'Vitalia', NULL);
CREATE TABLE departments (id integer PRIMARY KEY, name text, floor_count integer);
INSERT INTO departments VALUES (1, 'Fertility', 1), (2, 'Addiction Services', 2);
CREATE TABLE providers (Id text PRIMARY KEY, NAME text, GENDER text, SPECIALITY text, ROLE text, department_id integer);
INSERT INTO providers VALUES ('22222222-0b1d-4c57-9a55-0a5b6c7d8e01', 'Anne Okoro', 'F', 'Obstetrics', 'midwife', 1), ('22222222-0b1d-4c57-9a55-0a5b6c7d8e02', 'Brian Walsh', 'M', 'Psychiatry', 'counsellor', 2);
CREATE TABLE encounters (Id text PRIMARY KEY, START datetime, STOP datetime, PATIENT text, PROVIDER text, COVER_ID text, CODE text, DESCRIPTION text, TOTAL_CLAIM_COST numeric);
INSERT INTO encounters VALUES ('33333333-0b1d-4c57-9a55-0a5b6c7d8e01', '2024-02-17 09:00:00', '2024-02-17 09:30:00', '6f1c2a9e-0b1d-4c57-9a55-0a5b6c7d8e01',
  '22222222-0b1d-4c57-9a55-0a5b6c7d8e01', '11111111-0b1d-4c57-9a55-0a5b6c7d8e01', '424441002', 'Prenatal visit', 129.16),
  ('33333333-0b1d-4c57-9a55-0a5b6c7d8e02', '2024-03-17 09:00:00', '2024-03-17 10:00:00', '6f1c2a9e-0b1d-4c57-9a55-0a5b6c7d8e02',
  '22222222-0b1d-4c57-9a55-0a5b6c7d8e02', '11111111-0b1d-4c57-9a55-0a5b6c7d8e02', '56876005', 'Relapse prevention', 77.49);
CREATE TABLE services (id integer PRIMARY KEY, name text, description text, price numeric);
INSERT INTO services VALUES (1, 'Embryo transfer', 'One cycle', 1900), (2, 'Methadone review', NULL, 60);
CREATE TABLE invoices (id integer PRIMARY KEY, encounter_id text REFERENCES encounters, invoice_date date, status text, total numeric, notes text);
INSERT INTO invoices VALUES (1, '33333333-0b1d-4c57-9a55-0a5b6c7d8e01', '2024-02-18', 'paid', 1900, 'Second cycle'), (2, '33333333-0b1d-4c57-9a55-0a5b6c7d8e02', '2024-03-18', 'open', 60, NULL);
CREATE TABLE invoice_lines (id integer PRIMARY KEY, invoice_id integer REFERENCES invoices, service_id integer REFERENCES services, item_name text, quantity integer, amount numeric);
INSERT INTO invoice_lines VALUES (1, 1, 1, 'Embryo transfer', 1, 1900), (2, 2, 2, 'Methadone review', 1, 60);
CREATE TABLE rooms (id integer PRIMARY KEY, name text);
INSERT INTO rooms VALUES (1, 'Boiler Room');

-- readable ENCOUNTER: START STOP
-- readable INVOICE: id invoice_date status total
-- readable INVOICE_LINE: id quantity amount
-- readable PATIENT: COUNTRY ACTIVE
-- readable ROOM: id name
-- leads ENCOUNTER: patient=PATIENT provider.department=DEPARTMENT cover=PAYER invoices.lines.service=SERVICE
-- is PATIENT: FIRST=PERSON_FIRST_NAME LAST=PERSON_LAST_NAME LON=PII
-- is PAYER: NAME=ORGANISATION_NAME
-- is PROVIDER: NAME=PERSON_NAME

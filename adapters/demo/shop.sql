CREATE TABLE account (
  customer_id INTEGER PRIMARY KEY, account_id TEXT, holder_name TEXT, balance NUMERIC, phone TEXT, password_hash TEXT, changed DATE);
CREATE TABLE invoice (invoice_id INTEGER PRIMARY KEY, customer_id INTEGER, issued DATE, total NUMERIC, paid BOOLEAN);
CREATE INDEX invoice_customer ON invoice (customer_id);
CREATE TABLE invoice_line (invoice_id INTEGER, product_id INTEGER, quantity INTEGER, PRIMARY KEY (invoice_id, product_id));
CREATE TABLE supplier (supplier_id INTEGER PRIMARY KEY, name TEXT, contact_name TEXT);
CREATE TABLE product (
  product_id INTEGER PRIMARY KEY, name TEXT, product_type TEXT, is_kit BOOLEAN, price NUMERIC, valid_from DATE, valid_to DATE,
  supplier_id INTEGER REFERENCES supplier);
CREATE TABLE kit_part (kit_id INTEGER, part_id INTEGER, PRIMARY KEY (kit_id, part_id));

INSERT INTO supplier VALUES
  (1, 'Lough Gill Seeds', 'Aoife Tierney'), (2, 'Ironbridge Tools', 'Marek Havel'), (3, 'Terracotta Évora', 'Beatriz Pimentel');
INSERT INTO product VALUES
  (1, 'Tomato Seeds 2g', 'SEED', FALSE, 2.95, '2025-01-15', '2027-12-31', 1),
  (2, 'Basil Seeds 1g', 'SEED', FALSE, 2.45, '2025-01-15', '2027-12-31', 1),
  (3, 'Wildflower Mix 50g', 'SEED', FALSE, 6.5, '2024-03-01', '2026-09-30', 1),
  (4, 'Hand Trowel', 'TOOL', FALSE, 11, '2023-04-01', NULL, 2),
  (5, 'Pruning Shears', 'TOOL', FALSE, 24.99, '2023-04-01', NULL, 2),
  (6, 'Watering Can 9l', 'TOOL', FALSE, 18.75, '2024-02-01', NULL, 2),
  (7, 'Clay Pot 15cm', 'POT', FALSE, 3.2, '2023-06-01', NULL, 3),
  (8, 'Clay Pot 30cm', 'POT', FALSE, 9.8, '2023-06-01', NULL, 3),
  (9, 'Kitchen Garden Kit', 'KIT', TRUE, 17.5, '2025-03-01', '2027-12-31', 1),
  (10, 'Starter Tool Kit', 'KIT', TRUE, 49, '2025-03-01', NULL, 2);
INSERT INTO kit_part VALUES (9, 1), (9, 2), (9, 7), (10, 4), (10, 5), (10, 6);

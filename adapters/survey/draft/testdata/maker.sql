-- An invented maker of kayaks, whose names are in lower case with nothing between the words.
CREATE TABLE person (partyid integer PRIMARY KEY, persontype text, title text, firstname text, lastname text, emailpromotion integer, modifieddate datetime);
INSERT INTO person VALUES (1, 'EM', 'Ms.', 'Maeve', 'Lindqvist', 0, '2023-01-05 00:00:00'), (2, 'SP', NULL, 'Tunde', 'Okafor', 1, '2023-02-05 00:00:00'),
  (3, 'SP', 'Mr.', 'Ravi', 'Patel', 2, '2023-03-05 00:00:00'), (4, 'IN', NULL, 'Niamh', 'Castellanos', 0, '2023-04-05 00:00:00');
CREATE TABLE emailaddress (emailaddressid integer PRIMARY KEY, partyid integer REFERENCES person, emailaddress text);
INSERT INTO emailaddress VALUES (1, 1, 'maeve@example.com'), (2, 4, 'niamh@example.com');
CREATE TABLE contacttype (contacttypeid integer PRIMARY KEY, name text, modifieddate datetime);
INSERT INTO contacttype VALUES (1, 'Accounting Manager', '2020-01-01 00:00:00'), (2, 'Owner', '2020-01-01 00:00:00'), (3, 'Purchasing Agent', '2020-01-01 00:00:00'),
  (4, 'Regional Account Representative', '2020-01-01 00:00:00');
CREATE TABLE phonenumbertype (phonenumbertypeid integer PRIMARY KEY, name text);
INSERT INTO phonenumbertype VALUES (1, 'Cell'), (2, 'Home'), (3, 'Work');
CREATE TABLE countryregion (countryregioncode text PRIMARY KEY, name text);
INSERT INTO countryregion VALUES ('CA', 'Canada'), ('GE', 'Georgia'), ('FR', 'France');
CREATE TABLE employee (partyid integer PRIMARY KEY REFERENCES person, nationalidnumber text, jobtitle text, birthdate date, maritalstatus text, gender text, hiredate date,
  salariedflag boolean, vacationhours integer, sickleavehours integer, currentflag boolean);
INSERT INTO employee VALUES (1, '295847284', 'Hull Designer', '1969-01-29', 'S', 'F', '2009-01-14', 1, 99, 69, 1),
  (2, '245797967', 'Field Seller', '1971-08-01', 'M', 'M', '2011-05-31', 1, 14, 27, 1), (3, '509647174', 'Head of Selling', '1984-11-12', 'M', 'M', '2012-09-30', 0, 2, 21, 0);
CREATE TABLE department (departmentid integer PRIMARY KEY, name text, groupname text);
INSERT INTO department VALUES (1, 'Engineering', 'Research and Development'), (2, 'Sales', 'Sales and Marketing');
CREATE TABLE employeedepartmenthistory (partyid integer REFERENCES employee, departmentid integer REFERENCES department, startdate date, enddate date,
  PRIMARY KEY (partyid, departmentid, startdate));
INSERT INTO employeedepartmenthistory VALUES (1, 1, '2009-01-14', NULL), (2, 1, '2011-05-31', '2013-02-01'), (2, 2, '2013-02-02', NULL), (3, 2, '2012-09-30', NULL);
CREATE TABLE employeepayhistory (partyid integer REFERENCES employee, ratechangedate date, rate numeric, payfrequency integer, PRIMARY KEY (partyid, ratechangedate));
INSERT INTO employeepayhistory VALUES (1, '2009-01-14', 63.46, 2), (2, '2011-05-31', 23.07, 2);
CREATE TABLE salesterritory (territoryid integer PRIMARY KEY, name text, countryregioncode text REFERENCES countryregion, salesytd numeric);
INSERT INTO salesterritory VALUES (1, 'Northwest', 'CA', 7887186.78), (2, 'Brittany', 'FR', 2402176.84);
CREATE TABLE salesperson (partyid integer PRIMARY KEY REFERENCES employee, territoryid integer REFERENCES salesterritory, salesquota numeric, bonus numeric, salesytd numeric,
  saleslastyear numeric);
INSERT INTO salesperson VALUES (2, 1, 300000, 4100, 3763178.17, 1750406.47), (3, 2, 250000, 2000, 4251368.54, 1439156.02);
CREATE TABLE salespersonquotahistory (partyid integer REFERENCES salesperson, quotadate date, salesquota numeric, PRIMARY KEY (partyid, quotadate));
INSERT INTO salespersonquotahistory VALUES (2, '2023-01-01', 28000), (3, '2023-01-01', 7000);
CREATE TABLE store (storeid integer PRIMARY KEY, name text, numberemployees integer);
INSERT INTO store VALUES (1, 'Paddle and Oar Supply', 2), (2, 'Riverside Outfitters', 3), (3, 'Northern Watersports', 1);
CREATE TABLE customer (customerid integer PRIMARY KEY, personid integer REFERENCES person, storeid integer REFERENCES store, accountnumber text);
INSERT INTO customer VALUES (1, 4, NULL, 'KY00000001'), (2, NULL, 1, 'KY00000002');
CREATE TABLE product (productid integer PRIMARY KEY, name text, productnumber text, makeflag boolean, color text, safetystocklevel integer, reorderpoint integer,
  standardcost numeric, listprice numeric, daystomanufacture integer, sellstartdate datetime);
INSERT INTO product VALUES (1, 'Touring Hull', 'TH-1001', 1, 'Red', 100, 75, 410.2, 899, 4, '2021-05-01 00:00:00'), (2, 'Carbon Paddle', 'CP-2001', 0, NULL, 500, 375, 61, 149.5, 0, '2022-05-01 00:00:00');
CREATE TABLE productcosthistory (productid integer REFERENCES product, startdate datetime, enddate datetime, standardcost numeric, PRIMARY KEY (productid, startdate));
INSERT INTO productcosthistory VALUES (1, '2021-05-01 00:00:00', NULL, 410.2);
CREATE TABLE productreview (productreviewid integer PRIMARY KEY, productid integer REFERENCES product, reviewername text, reviewdate datetime, emailaddress text, rating integer, comments text);
INSERT INTO productreview VALUES (1, 1, 'John Murphy', '2023-09-18 00:00:00', 'john@example.com', 5, 'Stable'), (2, 2, 'Susan Doyle', '2023-11-13 00:00:00', 'susan@example.com', 2, 'Snapped');
CREATE TABLE transactionhistory (transactionid integer PRIMARY KEY, productid integer REFERENCES product, transactiondate datetime, transactiontype text, quantity integer, actualcost numeric);
INSERT INTO transactionhistory VALUES (1, 1, '2023-07-31 00:00:00', 'W', 2, 0), (2, 2, '2023-08-01 00:00:00', 'S', 1, 149.5);
CREATE TABLE workorder (workorderid integer PRIMARY KEY, productid integer REFERENCES product, orderqty integer, scrappedqty integer, startdate datetime, duedate datetime);
INSERT INTO workorder VALUES (1, 1, 8, 0, '2023-06-03 00:00:00', '2023-06-14 00:00:00'), (2, 1, 15, 2, '2023-07-03 00:00:00', '2023-07-14 00:00:00');
CREATE TABLE specialoffer (specialofferid integer PRIMARY KEY, description text, discountpct numeric, minqty integer);
INSERT INTO specialoffer VALUES (1, 'No discount', 0, 0), (2, 'Ten or more', 0.05, 10);
CREATE TABLE specialofferproduct (specialofferid integer REFERENCES specialoffer, productid integer REFERENCES product, PRIMARY KEY (specialofferid, productid));
INSERT INTO specialofferproduct VALUES (1, 1), (1, 2), (2, 2);
CREATE TABLE salestaxrate (salestaxrateid integer PRIMARY KEY, taxtype integer, taxrate numeric);
INSERT INTO salestaxrate VALUES (1, 1, 14), (2, 3, 7.25);
CREATE TABLE salesreason (salesreasonid integer PRIMARY KEY, name text, reasontype text);
INSERT INTO salesreason VALUES (1, 'Price', 'Other'), (2, 'Magazine Advertisement', 'Marketing');
CREATE TABLE creditcard (creditcardid integer PRIMARY KEY, cardtype text, cardnumber text, expyear integer);
INSERT INTO creditcard VALUES (1, 'Vista', '4111111111111111', 2027);
CREATE TABLE salesorderheader (salesorderid integer PRIMARY KEY, orderdate datetime, duedate datetime, shipdate datetime, status integer, onlineorderflag boolean,
  accountnumber text, customerid integer REFERENCES customer, salespersonid integer REFERENCES salesperson, creditcardid integer REFERENCES creditcard,
  creditcardapprovalcode text, subtotal numeric, taxamt numeric, freight numeric, totaldue numeric, comment text);
INSERT INTO salesorderheader VALUES (1, '2023-05-31 00:00:00', '2023-06-12 00:00:00', '2023-06-07 00:00:00', 5, 0, '10-4020-000676', 2, 2, 1, '105041Vi84182', 2394, 191.52, 59.85, 2645.37, NULL),
  (2, '2023-06-30 00:00:00', '2023-07-12 00:00:00', NULL, 1, 1, '10-4020-000117', 1, NULL, 1, '115213Vi29411', 149.5, 11.96, 3.74, 165.2, NULL);
CREATE TABLE salesorderdetail (salesorderid integer REFERENCES salesorderheader, salesorderdetailid integer, carriertrackingnumber text, orderqty integer, productid integer,
  specialofferid integer, unitprice numeric, unitpricediscount numeric, PRIMARY KEY (salesorderid, salesorderdetailid),
  FOREIGN KEY (specialofferid, productid) REFERENCES specialofferproduct);
INSERT INTO salesorderdetail VALUES (1, 1, '4911-403C-98', 1, 1, 1, 899, 0), (1, 2, '4911-403C-98', 10, 2, 2, 149.5, 0.05), (2, 3, NULL, 1, 2, 1, 149.5, 0);
CREATE VIEW sales_by_year AS SELECT s.partyid AS salespersonid, firstname || ' ' || lastname AS fullname, jobtitle, salesytd, saleslastyear * 2 AS total
  FROM salesperson s JOIN employee USING (partyid) JOIN person USING (partyid);
CREATE VIEW sales_positions AS SELECT jobtitle, territoryid, salesytd FROM salesperson JOIN employee USING (partyid);

-- readable CONTACTTYPE: name modifieddate
-- readable COUNTRYREGION: countryregioncode name
-- readable CREDITCARD: cardtype
-- readable DEPARTMENT: departmentid name groupname
-- readable EMPLOYEE: currentflag
-- readable EMPLOYEEDEPARTMENTHISTORY: enddate
-- readable PERSON: persontype emailpromotion modifieddate
-- readable PHONENUMBERTYPE: phonenumbertypeid name
-- readable PRODUCT: productid name productnumber makeflag color safetystocklevel reorderpoint standardcost listprice sellstartdate
-- readable PRODUCTCOSTHISTORY: startdate enddate standardcost
-- readable PRODUCTREVIEW: reviewdate rating
-- readable SALESORDERDETAIL: salesorderdetailid orderqty unitprice unitpricediscount
-- readable SALESORDERHEADER: salesorderid orderdate duedate shipdate status onlineorderflag subtotal taxamt freight totaldue
-- readable SALESREASON: salesreasonid name reasontype
-- readable SALESTAXRATE: salestaxrateid taxtype taxrate
-- readable SALESTERRITORY: territoryid name salesytd
-- readable SPECIALOFFER: specialofferid description discountpct minqty
-- readable STORE: storeid name numberemployees
-- readable TRANSACTIONHISTORY: transactiondate quantity
-- readable WORKORDER: orderqty scrappedqty startdate duedate
-- leads SALESORDERDETAIL: product=PRODUCT specialofferproduct=SPECIALOFFERPRODUCT salesorderheader.salesperson.employee.person=PERSON
-- leads PRODUCT: specialoffers=SPECIALOFFER
-- leads PERSON: partyid=
-- leads STORE: numberemployees=
-- is EMPLOYEEPAYHISTORY: rate=FINANCIAL

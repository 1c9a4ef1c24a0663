-- An invented help desk, with no foreign keys.
CREATE TABLE organizations (id integer PRIMARY KEY, name text, domain text, industry text, number_employees integer, country text, created_at datetime);
INSERT INTO organizations VALUES (1, 'Brightwater Ltd', 'brightwater.example', 'Retail', 2, 'Ireland', '2022-03-01 09:00:00'),
  (2, 'Kestrel Freight', 'kestrel.example', 'Transport', 3, 'Jordan', '2022-04-11 10:00:00'), (3, 'Oakum GmbH', 'oakum.example', 'Retail', 1, 'Chad', '2022-05-21 11:00:00');
CREATE TABLE users (id integer PRIMARY KEY, name text, email text, role text, active boolean, verified integer, suspended integer, organization_id integer,
  time_zone text, signature text, last_login_at datetime, created_at datetime);
INSERT INTO users VALUES (1, 'Aoife Byrne', 'aoife@example.com', 'admin', 1, 1, 0, 1, 'Dublin', 'Thanks, Aoife', '2024-05-01 08:00:00', '2022-03-01 09:10:00'),
  (2, 'Ravi Patel', 'ravi@example.com', 'agent', 1, 0, 0, 1, 'London', NULL, '2024-05-02 08:00:00', '2022-03-02 09:10:00'),
  (3, 'Maria Santos', 'maria@example.org', 'end-user', 0, 1, 1, 2, 'Lisbon', NULL, '2024-04-02 08:00:00', '2022-06-02 09:10:00'),
  (4, 'Tunde Okafor', 'tunde@example.org', 'end-user', 1, 1, 0, 3, 'Lagos', NULL, NULL, '2023-01-02 09:10:00');
CREATE TABLE groups (id integer PRIMARY KEY, name text, is_default boolean);
INSERT INTO groups VALUES (1, 'Billing', 1), (2, 'Second Line Support', 0);
CREATE TABLE priorities (id integer PRIMARY KEY, name text);
INSERT INTO priorities VALUES (1, 'Low'), (2, 'Urgent');
CREATE TABLE tickets (id integer PRIMARY KEY, subject text, description text, status text, priority_id integer, type text, channel text, requester_id integer,
  assignee_id integer, group_id integer, is_escalated boolean, reopen_count integer, satisfaction_rating text, created_at datetime, first_response_at datetime,
  solved_at datetime, due_at datetime);
INSERT INTO tickets VALUES
  (1, 'Cannot log in', 'Since Monday I cannot log in, please ring me on 087 555 0142', 'open', 2, 'incident', 'email', 3, 2, 2, 1, 0, NULL, '2024-01-02 10:00:00', '2024-01-02 11:00:00', NULL, '2024-01-04 10:00:00'),
  (2, 'Refund please', 'I was charged twice for the March invoice and want one back', 'solved', 1, 'question', 'web', 4, 1, 1, 0, 2, 'good', '2024-02-02 10:00:00', '2024-02-02 12:00:00', '2024-02-03 12:00:00', NULL),
  (3, 'Export is slow', 'The export takes ten minutes where it took one last week', 'pending', 1, 'problem', 'chat', 3, 2, 2, 0, 1, 'bad', '2024-03-02 10:00:00', NULL, NULL, NULL);
CREATE TABLE comments (id integer PRIMARY KEY, ticket_id integer, author_id integer, body text, public boolean, created_at datetime);
INSERT INTO comments VALUES (1, 1, 2, 'Rang Maria, who will try again', 0, '2024-01-02 11:00:00'), (2, 2, 4, 'Thank you', 1, '2024-02-03 11:00:00');
CREATE TABLE satisfaction_ratings (id integer PRIMARY KEY, ticket_id integer, score integer, comment text, created_at datetime);
INSERT INTO satisfaction_ratings VALUES (1, 2, 5, 'Quick', '2024-02-04 11:00:00'), (2, 3, 2, NULL, '2024-03-04 11:00:00');
CREATE TABLE time_entries (id integer PRIMARY KEY, ticket_id integer, agent_id integer, minutes integer, created_at datetime);
INSERT INTO time_entries VALUES (1, 1, 2, 25, '2024-01-02 11:30:00'), (2, 2, 1, 10, '2024-02-02 12:30:00');
CREATE TABLE tags (id integer PRIMARY KEY, name text);
INSERT INTO tags VALUES (1, 'login'), (2, 'invoice');
CREATE TABLE ticket_tags (id integer PRIMARY KEY, ticket_id integer, tag_id integer, created_at datetime);
INSERT INTO ticket_tags VALUES (1, 1, 1, '2024-01-02 10:00:00'), (2, 2, 2, '2024-02-02 10:00:00');
CREATE TABLE ticket_watchers (ticket_id integer, user_id integer, PRIMARY KEY (ticket_id, user_id));
INSERT INTO ticket_watchers VALUES (1, 1), (1, 4);
CREATE TABLE schema_migrations (version text PRIMARY KEY);

-- readable COMMENT: public created_at
-- readable GROUP: id name is_default
-- readable ORGANIZATION: industry number_employees country created_at
-- readable PRIORITY: id name
-- readable SATISFACTION_RATING: score created_at
-- readable TAG: id name
-- readable TICKET_TAG: id created_at
-- readable TICKET: id status type channel is_escalated reopen_count satisfaction_rating created_at first_response_at solved_at due_at
-- readable TIME_ENTRY: id minutes created_at
-- readable USER: role active verified suspended created_at
-- leads TICKET: requester=USER assignee=USER watchers=USER tags=TAG comments=COMMENT priority=PRIORITY
-- leads COMMENT: author=USER
-- leads USER: tickets_by_assignee=TICKET tickets=
-- leads ORGANIZATION: users=USER number_employees=

-- What cannot be rebuilt, and the record of what was built from it.
-- A change here needs a new FORMAT_VERSION and a migration.
create schema if not exists store;

-- The tables that know a customer by an integer. Users read them through views of the same names in `main`.
create schema if not exists keyed;

create table if not exists store.format (version integer not null);

create table if not exists store.loads (
    load_id integer not null,
    kind varchar not null,              -- 'sales', or the kind of a file about them, such as 'customers'
    file varchar not null,
    sha256 varchar not null,
    options varchar not null,           -- JSON: what the user asked for
    source varchar not null,            -- '' for the unnamed source
    complete_through date,
    loaded_at timestamp not null,
    reading varchar not null,           -- JSON: which column was taken for what, and the row counts
    invoices bigint not null,
    replaced bigint not null,
    unloaded boolean not null,
    doubtful varchar,                   -- the answer given with --doubtful
    has_lines boolean not null          -- false if read by a release that kept only invoices
);

-- A statement is what one file, one sheet or one read of the database says.
create table if not exists store.statements (
    load_id integer not null,
    sheet integer not null,
    source varchar not null,
    first_id bigint not null,           -- a sale_id is this plus twice the position of its first line
    rows bigint not null,
    amount decimal(38, 6) not null,     -- the sum of its lines that are not cancelled
    first_day date,                     -- the span of its ordinary trading
    last_day date,
    last_sale date,
    may_be_cut boolean not null,        -- whether its first and last sales may lack lines
    whole_days date[]                   -- from the database: the days on which there are no other sales
);

-- Each id with each set of contact details that it came with.
create table if not exists store.buyers (
    buyer integer not null,
    source varchar not null,
    customer_id varchar not null,
    email varchar,
    phone varchar,
    name varchar
);

-- Each version of each sale, once. It counts from the load `counts_from` until the load `ended_by`.
-- A column declared with `as` becomes a real one when it is first needed; see ledger/columns.py.
create table if not exists store.sales (
    sale_id bigint not null,
    load_id integer not null,
    sheet integer as (0),
    source varchar as (''),
    invoice_id varchar,
    buyer integer,
    invoice_date date not null,
    minute smallint as (null),
    amount decimal(18, 6) not null,  -- in `currency`, as is the cost
    currency varchar as (null),
    rate double as (null),  -- from the export's own rate column
    quantity double as (null),
    cost decimal(18, 6) as (null),
    plan varchar as (null),
    accepts_marketing varchar as (null),
    postcode varchar as (null),
    country varchar as (null),
    channel varchar as (null),
    lines integer not null,
    cancelled boolean as (false),  -- this and the next three: see intake/writing.py
    refunded boolean as (false),
    is_refund boolean as (false),
    attached boolean as (false),
    at_top boolean not null,  -- whether it holds the first row of its statement
    at_foot boolean not null,
    counts_from integer,
    ended_by integer,
    ended_as enum('replaced', 'removed', 'repeated')    -- the last if its money lives on in another version
);

create table if not exists store.lines (
    sale_id bigint not null,
    position bigint not null,  -- in its statement
    minute smallint as (null),
    amount decimal(18, 6) not null,
    quantity double as (null),
    cost decimal(18, 6) as (null),
    product varchar as (null),
    category varchar as (null),
    kept map(varchar, varchar) as (null),  -- the user's own columns
    borrowed boolean not null default false     -- from the part of its sale that an earlier statement had
);

-- A statement that repeats a stored sale exactly points to it.
create table if not exists store.repeats (
    load_id integer not null,
    sheet integer not null,
    sale_id bigint not null,
    position bigint not null,
    at_top boolean not null,
    at_foot boolean not null
);

-- Each other file is a table of its own, such as store.attributes_<load_id>; see `Load.table`.

-- Salted hashes of the ids and addresses that `clv forget` removed, so that an old export cannot bring them back.
create table if not exists store.forgotten (
    salt varchar not null,
    digest varchar not null,
    any_case boolean not null           -- of an id in lower case, whose own letter case was not recorded
);

-- The state in which each watched file was last seen, and why it was refused if it was.
create table if not exists store.watched (
    file varchar not null,              -- relative to the project folder, if inside it
    size bigint not null,
    modified_ns bigint not null,
    sha256 varchar not null,
    refusal varchar
);

-- Every published forecast's totals, and its months, to be held against what then happened.
create table if not exists store.forecasts (
    forecast_id integer not null,
    published_at timestamp not null,
    as_of date not null,
    horizon_end date not null,
    customers bigint not null,
    active_customers double not null,
    expected_revenue double not null,
    lifetime_value double not null,
    total_revenue double not null
);

create table if not exists store.forecast_months (
    forecast_id integer not null,
    first_day date not null,
    last_day date not null,
    total double not null
);

create table if not exists store.builds (
    table_name varchar not null,
    period date,
    fingerprint varchar,                -- null: built once, since dropped, and wanted again
    built_at timestamp not null,
    stepped_aside boolean not null,
    notes varchar[] not null
);

create table if not exists store.warnings (
    table_name varchar not null,
    period date,
    check_name varchar not null,
    offenders bigint not null,
    examples varchar[] not null
);

-- Made-up data for the query_shop example.
CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT, city TEXT);
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, price REAL);
CREATE TABLE orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER REFERENCES customers,
    product_id INTEGER REFERENCES products,
    quantity INTEGER,
    total REAL,
    day TEXT
);

INSERT INTO customers VALUES
    (1, 'Harbour Café', 'Dublin'), (2, 'Blue Door Books', 'Lisbon'), (3, 'North Hostel', 'Oslo'),
    (4, 'Studio Nine', 'Lisbon'), (5, 'Corner Bakery', 'Lyon');

INSERT INTO products VALUES
    (1, 'Kettle', 39.5), (2, 'Grinder', 120.0), (3, 'Mug', 8.25), (4, 'Espresso machine', 640.0), (5, 'Filter papers', 4.5);

INSERT INTO orders VALUES
    (1, 1, 4, 1, 640.0, '2026-01-12'), (2, 1, 3, 24, 198.0, '2026-01-12'), (3, 2, 1, 1, 39.5, '2026-02-03'),
    (4, 3, 3, 40, 330.0, '2026-02-17'), (5, 1, 2, 2, 240.0, '2026-03-02'), (6, 4, 2, 1, 120.0, '2026-03-21'),
    (7, 5, 4, 1, 640.0, '2026-04-08'), (8, 3, 1, 3, 118.5, '2026-04-30'), (9, 2, 5, 10, 45.0, '2026-05-14'),
    (10, 1, 5, 20, 90.0, '2026-06-01'), (11, 4, 3, 6, 49.5, '2026-06-19'), (12, 5, 3, 12, 99.0, '2026-07-07');

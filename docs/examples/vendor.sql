SELECT "Order No." AS order_no,
       "Date" AS day,
       trim(zip) AS zip,
       translate(regexp_replace("Amount (EUR)", '\.(\d{3})', '\1', 'g'), ', €', '.')::decimal(12,2) AS amount,
       translate(discount, ', %', '.')::decimal(5,2) AS discount_percent,
       strftime("Date", '%Y-%m') AS month
FROM 'vendor'

SELECT id, day, qty FROM 'sales.parquet' WHERE day >= $from AND qty >= $least

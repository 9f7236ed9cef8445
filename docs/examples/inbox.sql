SELECT id, day, region, qty, price FROM 'inbox'

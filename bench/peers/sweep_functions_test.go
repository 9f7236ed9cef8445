package peers

import "slices"

// greatest makes both engines compute every value, and return one.
const greatest = "SELECT max(%s) FROM t"

func aggregateCases() []sweepCase {
	return slices.Concat(
		named(events, "SELECT kind, %s FROM t GROUP BY kind", `
			count            count(score)
			sum              sum(qty)
			sum_double       sum(score)
			sum_decimal      sum(price)
			sum_decimal38    sum(token::decimal(38, 0))
			avg              avg(qty)
			min_max          min(score), max(seen)
			max_string       max(url)
			arg_max          arg_max(qty, token)
			arg_min_string   arg_min(name, token)
			arg_max_rising   arg_max(url, id)
			any_value        any_value(kind)
			bool_and_or      bool_and(qty > 5), bool_or(score > 999)
			variance         var_samp(score), stddev_pop(qty)
			filter           sum(qty) FILTER (WHERE score < 300)
			distinct         count(DISTINCT qty)
			distinct_string  count(DISTINCT name)
			distinct_few     count(DISTINCT day)`),
		named(events, "SELECT %s", `
			whole_variance  stddev(score) FROM t
			whole_arg_max   arg_max(name, token) FROM t
			whole_any       any_value(qty >= 0) FROM t
			whole_distinct  count(DISTINCT qty), count(DISTINCT kind) FROM t
			many_strings    qty, max(name) FROM t GROUP BY qty
			many_arg_max    qty, arg_max(url, token) FROM t GROUP BY qty
			many_variance   day, var_pop(score) FROM t GROUP BY day`))
}

func predicateCases() []sweepCase {
	return named(events, "SELECT count(*) FROM t WHERE %s", `
		between         score BETWEEN 100 AND 600
		two_columns     qty < price
		string_equal    name = 'eta OIN'
		string_less     name < 'n'
		string_columns  name < kind
		in_few          qty IN (1, 20, 300, 4000, 50000)
		in_many         qty IN (`+repeated("%d", 0, 1_000_000, 997)+`)
		in_strings      name IN (`+repeated("'name %d'", 0, 100, 1)+`)
		or              qty < 1000 OR score > 900 OR day = DATE '2020-02-02'
		distinct_from   qty IS DISTINCT FROM id
		like_prefix     url LIKE 'https://e%'
		like_suffix     url LIKE '%77'
		like_within     url LIKE '%tea%'
		like_parts      url LIKE '%ea%com/t%=1%'
		like_one        name LIKE '_a%O_'
		ilike           name ILIKE '%tea%'
		starts_ends     starts_with(name, 'e') OR ends_with(name, 'E')
		contains        contains(url, kind)
		regexp_word     regexp_matches(url, 'tea')
		regexp_classes  regexp_matches(url, '[aeiou]{3}.*=\d*77')
		regexp_choice   regexp_matches(name, '(tea|rain|shore) ', 'i')
		regexp_full     regexp_full_match(name, '[a-n]+ [A-Z]+')`)
}

func numberCases() []sweepCase {
	return named(events, greatest, `
		add_multiply   3 * qty + id
		divide         id / (qty + 1)
		integer_divide token // (qty + 1)
		modulo         token % 1000
		float_modulo   score % 7
		decimal        price * (1 - price) + price
		decimal38      price::decimal(38, 2) * qty
		round          round(score, 2)
		round_decimal  round(price, 1)
		floor_ceil     floor(score) + ceil(score) + trunc(score)
		abs_sign       abs(qty - 500000) * sign(score - 500)
		isnan          isnan(score) OR isinf(score)
		sqrt           sqrt(score)
		exp            exp(score / 100)
		pow            pow(score, 1.7)
		square         score ** 2
		ln             ln(score + 1)
		log10          log10(score + 1)
		log2           log2(score + 1)
		case           CASE WHEN qty < 300000 THEN score WHEN qty < 600000 THEN -score ELSE 0 END
		case_strings   CASE WHEN qty < 500000 THEN name ELSE kind END
		coalesce       coalesce(nullif(qty % 3, 0), id)
		greatest       greatest(qty, id, 7) - least(qty, id)`)
}

func stringCases() []sweepCase {
	return slices.Concat(
		named(events, greatest, `
			length          length(url)
			strpos          strpos(url, 'item')
			substr          substr(url, 9, 12)
			left_right      left(name, 3) || right(name, 3)
			split_part      split_part(url, '/', 4)
			lower           lower(name)
			upper           upper(url)
			replace         replace(url, 'example', 'test')
			repeat          repeat(name, 3)
			lpad            lpad(name, 30, '*')
			chr             chr(65 + qty % 2000)
			concat          concat(name, '-', qty)
			concat_ws       concat_ws(',', kind, name, url)
			reverse         reverse(name)
			translate       translate(name, 'aeiou', '12345')
			hex             hex(name)
			printf          printf('%s-%08d', kind, qty)
			format          format('{} at {:.2f}', kind, score)
			md5             md5(name)
			sha1            sha1(name)
			sha256          sha256(name)
			regexp_extract  regexp_extract(url, '^https?://([^/]+)/', 1)
			regexp_search   regexp_extract(url, 'id=(\d+)', 1)
			regexp_replace  regexp_replace(name, '[aeiou]+', '_', 'g')
			regexp_groups   regexp_replace(name, '(\w+) (\w+)', '\2 \1')`),
		named(texts, greatest, `
			trim             trim(padded)
			trim_characters  trim(padded, ' eta')
			length_accented  length(accented)
			substr_accented  substr(accented, 3, 6)
			upper_accented   upper(accented)
			ilike_accented   accented ILIKE '%äø%'`))
}

func timeCases() []sweepCase {
	return slices.Concat(
		named(events, greatest, `
			year            year(seen)
			month_of_date   month(day)
			hour            hour(seen)
			week            week(seen)
			dayofweek       dayofweek(seen)
			epoch           epoch(seen)
			epoch_ms        epoch_ms(seen)
			dayname         dayname(seen)
			last_day        last_day(seen)
			trunc_hour      date_trunc('hour', seen)
			trunc_month     date_trunc('month', seen)
			time_bucket     time_bucket(INTERVAL 15 MINUTE, seen)
			date_diff       date_diff('month', day, seen)
			add_days        seen + INTERVAL 3 DAY
			add_months      seen + INTERVAL 1 MONTH
			interval        epoch(seen - day::timestamp)
			to_timestamp    to_timestamp(qty)
			make_date       make_date(2000 + qty % 20, 1 + qty % 12, 1 + qty % 28)
			make_timestamp  make_timestamp(2020, 1 + qty % 12, 1, qty % 24, 0, 1.5)
			time_zone       seen AT TIME ZONE 'Europe/Paris'
			strftime        strftime(seen, '%d %b %Y %H:%M')`),
		named(texts, greatest, `strptime  strptime(moment, '%Y-%m-%d %H:%M:%S')`))
}

func castCases() []sweepCase {
	return slices.Concat(
		named(events, greatest, `
			integer_to_string    token::varchar
			double_to_string     score::varchar
			decimal_to_string    price::varchar
			timestamp_to_string  seen::varchar
			double_to_integer    score::int
			double_to_decimal    score::decimal(12, 3)
			decimal_to_double    price::double
			decimal_to_integer   price::int
			timestamp_to_date    seen::date
			failing              try_cast(name AS int)`),
		named(texts, greatest, `
			string_to_integer    digits::bigint
			string_to_double     number::double
			string_to_decimal    number::decimal(12, 4)
			string_to_timestamp  moment::timestamp
			string_to_date       moment::date`))
}

package sql

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/lex"
)

// This file names what DuckDB has and sluice lacks, so that it is not reported as a slip of the pen.

// unsupportedSyntax has refusals by the one or two tokens at which the grammar gets stuck.
var unsupportedSyntax = map[string]string{
	"collate":      "COLLATE is not supported here; to ignore case, compare with lower()",
	"glob":         "GLOB is not supported; use LIKE or regexp_full_match",
	"escape":       "ESCAPE is supported only after LIKE and ILIKE",
	"pivot":        "PIVOT is not supported; use aggregates with FILTER",
	"unpivot":      "UNPIVOT is not supported; use UNION ALL or unnest",
	"tablesample":  "TABLESAMPLE is not supported",
	"using sample": "USING SAMPLE is not supported",
	"for update":   "FOR UPDATE is not supported",
	"into":         "SELECT INTO is not supported; use sluice load",
	"overlaps":     "OVERLAPS is not supported; compare the ends",
	"placing":      "overlay is not supported; use substr and ||",
	"percent":      "LIMIT by percent is not supported",
	"with time":    "a time with a zone is not supported",
	"!":            "the operator ! is not supported",
	"@":            "the operators with @ are not supported",
	":=":           "named arguments are not supported here",
}

// Unexpected says why the current token cannot stand where want should.
func (p *parser) Unexpected(want string) string {
	if refusal := p.refusal(); refusal != "" {
		return refusal
	}
	return p.Scanner.Unexpected(want)
}

func (p *parser) refusal() string {
	if p.Kind != lex.Word && p.Kind != lex.Symbol {
		return ""
	} else if refusal, ok := unsupportedSyntax[strings.ToLower(p.Text+" "+p.Peek().Text)]; ok {
		return refusal
	}
	return unsupportedSyntax[strings.ToLower(p.Text)]
}

// refuseHalfOperator fails after the % of LIMIT 10%, and after the = of name => value.
func (p *parser) refuseHalfOperator(at lex.Token) {
	if at.Is("=") && p.Is(">") {
		p.fail(at.Start, unsupportedSyntax[":="])
	} else if at.Is("%") && (p.Kind == lex.End || slices.ContainsFunc([]string{";", ")", "OFFSET"}, p.Is)) {
		p.fail(at.Start, "% needs a right operand; "+unsupportedSyntax["percent"])
	}
}

// atLambda reports whether "lambda x:" or "lambda x, y:" is next.
func (p *parser) atLambda() bool {
	ahead := p.Scanner
	for more := ahead.Accept("lambda"); more && ahead.Take().IsName(); more = ahead.Accept(",") {
		if ahead.Is(":") {
			return true
		}
	}
	return false
}

// remedies say what to use in place of some functions.
var remedies = map[string]string{
	"hash": "use md5, which is the same everywhere",
	"random uuid uuidv4 uuidv7 gen_random_uuid":                          "a query must give the same rows when it is resumed",
	"now today current_date get_current_timestamp transaction_timestamp": "pass the time as a parameter",
	"age date_sub datesub":                                               "use date_diff",
	"columns":                                                            "name the columns, or use * with EXCLUDE, REPLACE or RENAME",
	"list_transform list_filter list_reduce list_apply":                  "use unnest",
}

var unsupportedTypes = []string{"bignum", "bit", "bitstring", "enum", "geometry", "timetz", "uhugeint", "union", "variant", "varint"}

// functionFamilies are the prefixes of whole groups of DuckDB's functions.
var functionFamilies = []string{"array_", "bit_", "enum_", "json_", "list_", "map_", "regr_", "st_", "struct_", "union_", "variant_"}

// refuseFunction returns "" unless a name that is not among the known ones is one of DuckDB's.
func refuseFunction(name string, known []string) string {
	refusal := "the function " + lex.Shorten(name) + " is not supported"
	for names, remedy := range remedies {
		if slices.Contains(strings.Fields(names), name) {
			return refusal + "; " + remedy
		}
	}
	inFamily := slices.ContainsFunc(functionFamilies, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	isSlip := func(other string) bool { return editDistance(lex.Shorten(name), other) == 1 }
	if inFamily && !slices.ContainsFunc(known, isSlip) || slices.Contains(strings.Fields(otherFunctions), name) {
		return refusal
	}
	return ""
}

// otherFunctions has the rest, but for internal ones, of duckdb_functions() in DuckDB 2.0.
const otherFunctions = `
 acosh add aggregate ago alias apply approx_top_k arbitrary arg_max_nulls_last arg_min_nulls_last argmax argmin asinh
 assert_true atanh bar bin binom bitstring bitstring_agg can_cast_implicitly cast_to_type cbrt combine combine_aggr
 constant_or_null cosh cot count_star countif create_sort_key current_database current_localtime
 current_localtimestamp current_user currval damerau_levenshtein days_in_month decimal_average decimal_division divide
 editdist3 element_at entropy equi_width_bins error even factorial favg fdiv filter finalize flatten fmod format_bytes
 from_binary from_json from_json_strict fsum gamma gcd generate_series generate_subscripts geomean geometric_mean
 getvariable grade_up hamming histogram histogram_exact ilike_escape index_key invoke jaccard jaro_similarity json
 julian kahan_sum kurtosis kurtosis_pop lcm least_common_multiple left_grapheme length_grapheme levenshtein lgamma
 like_escape lttb mad make_timestamp_ms make_timestamp_ns make_timestamptz make_type md5_number md5_number_lower
 md5_number_upper mismatches multiply nanosecond nextafter nextval nfc_normalize normalized_interval not_ilike_escape
 not_like_escape overlay parse_dirname parse_dirpath parse_filename parse_formatted_bytes parse_path path_join product
 range reduce regexp_escape regexp_split_to_array regexp_split_to_table remap_struct replace_type reservoir_quantile
 right_grapheme round_even roundbankers row_to_json sem session_user set_bit setseed setval signbit sinh skewness
 stats str_split_regex string_split_regex strip_accents substring_grapheme subtract sum_no_overflow sumkahan switch
 tanh timetz_byte_comparable timezone_hour timezone_minute to_aggregate_state to_base to_binary to_centuries
 to_decades to_millennia unbin unpivot_list url_decode url_encode user uuid_extract_timestamp uuid_extract_version
 vector_type version wavg weighted_avg `

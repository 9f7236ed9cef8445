package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// applyClientParameters takes out libpq's parameters that pgx would send to the server as settings.
func applyClientParameters(config *pgconn.Config) error {
	take := func(name string) string {
		defer delete(config.RuntimeParams, name)
		return config.RuntimeParams[name]
	}
	config.RuntimeParams["application_name"] = cmp.Or(take("application_name"), take("fallback_application_name"), "sluice")
	if take("gssencmode") == "require" {
		return errors.New("the PostgreSQL URL: gssencmode=require is not supported; encrypt with sslmode")
	}
	// A load's connections have to reach one server, so hosts are always tried in order.
	for _, ignored := range []string{"load_balance_hosts", "tcp_user_timeout", "sslcompression"} {
		take(ignored)
	}
	numbers := map[string]int{"keepalives": 1, "keepalives_idle": 0, "keepalives_interval": 0, "keepalives_count": 0}
	for name := range numbers {
		if text := take(name); text != "" {
			n, err := strconv.Atoi(text)
			if err != nil {
				return fmt.Errorf("the PostgreSQL URL: %s is not a whole number", name)
			}
			numbers[name] = n
		}
	}
	dialer := &net.Dialer{KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable: numbers["keepalives"] != 0, Count: numbers["keepalives_count"],
		Idle:     time.Duration(numbers["keepalives_idle"]) * time.Second,
		Interval: time.Duration(numbers["keepalives_interval"]) * time.Second,
	}}
	config.DialFunc = dialer.DialContext
	return pinAddress(config, take("hostaddr"))
}

// pinAddress connects to an address, while the host's name still serves TLS.
func pinAddress(config *pgconn.Config, address string) error {
	if address == "" {
		return nil
	}
	for _, other := range config.Fallbacks {
		if other.Host != config.Host {
			address = ""
		}
	}
	if net.ParseIP(address) == nil || strings.HasPrefix(config.Host, "/") {
		return errors.New("the PostgreSQL URL: hostaddr has to be one IP address, beside one host's name")
	}
	config.LookupFunc = func(context.Context, string) ([]string, error) { return []string{address}, nil }
	return nil
}

// Package kafka reads Kafka's topics as [scan.Feed]s, whose values are JSON or Avro:
//
//	sluice.Query(ctx, "SELECT * FROM 'kafka://broker:9092/orders'", sluice.Feeds(kafka.FromEnvironment()))
//
// It joins no consumer group. A version has each partition's next offset, and whoever takes the
// rows stores it with them. A partition's new offsets are cut into windows, each of which the worker
// that claims it fetches and parses. Every record becomes one JSON object, with its key and offset
// among the fields, so that package scan/json does all the typing and decoding.
//
// docs/kafka.md gives the rules.
package kafka

import (
	"context"
	"crypto/tls"
	"strings"
	"time"

	"github.com/sluice/sluice/scan"
)

// Config says how to reach brokers and a schema registry. The zero Config uses neither TLS nor SASL.
type Config struct {
	// TLS, if not nil, secures the connections to brokers. It also serves a registry at https://.
	TLS *tls.Config

	// SASL is used if there is a Username. Mechanism is PLAIN, which is the default,
	// SCRAM-SHA-256 or SCRAM-SHA-512.
	Mechanism, Username, Password string

	// Registry is the URL of a schema registry, which Avro needs.
	Registry, RegistryUsername, RegistryPassword string

	// RetryFor is how long to wait for a cluster or a registry that has stopped answering. 0 means two minutes.
	RetryFor time.Duration
}

const scheme = "kafka://"

// New returns the kind of feed that serves paths such as kafka://broker:9092/topic.
func New(config Config) scan.FeedKind {
	return kindOf(func() (Config, error) { return config, nil })
}

// FromEnvironment is [New] with the variables that docs/kafka.md lists. It reads them when a path names a topic.
func FromEnvironment() scan.FeedKind { return kindOf(environmentConfig) }

func kindOf(configure func() (Config, error)) scan.FeedKind {
	return scan.FeedKind{
		Names: func(path string) bool { return strings.HasPrefix(strings.ToLower(path), scheme) },
		Open: func(ctx context.Context, path string, options scan.FeedOptions) (scan.Feed, error) {
			at, err := parseAddress(path)
			if err != nil {
				return nil, err
			}
			config, err := configure()
			if err != nil {
				return nil, err
			}
			return open(ctx, at, config, options)
		},
	}
}

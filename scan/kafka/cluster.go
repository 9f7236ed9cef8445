package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/sluice/sluice/internal/remote"
)

// maxBatchBytes is the most that one of a producer's batches may take once it is decompressed.
const maxBatchBytes = 128 << 20

// A cluster asks brokers about one topic. It uses the client's connections but not its
// consumer, which reads ahead on its own and resets an offset that is out of range.
type cluster struct {
	client   *kgo.Client
	topic    string
	patience time.Duration
	metadata atomic.Pointer[metadata] // the latest
}

type metadata struct {
	id      string // of the cluster and the topic
	topicID [16]byte
	leaders []leader // by partition
}

type leader struct{ broker, epoch int32 }

var errMadeAnew = errors.New("the topic was made anew, or the cluster is another, so the offsets that were read mean nothing now")

func connect(ctx context.Context, at address, config Config) (*cluster, error) {
	options := []kgo.Opt{
		kgo.SeedBrokers(at.brokers...), kgo.ClientID("sluice"), kgo.DialTLSConfig(config.TLS),
		kgo.RequestRetries(0), kgo.DisableClientMetrics(), kgo.MaxDecompressBatchBytes(maxBatchBytes),
	}
	if config.Username != "" {
		mechanism, err := mechanismOf(config)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(mechanism))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, err
	}
	c := &cluster{client: client, topic: at.topic, patience: cmp.Or(config.RetryFor, usualPatience)}
	if err := retry(ctx, min(firstPatience, c.patience), func(bool) error { return c.greet(ctx, len(at.brokers)) }); err != nil {
		client.Close()
		return nil, err
	}
	return c, nil
}

func mechanismOf(config Config) (sasl.Mechanism, error) {
	switch strings.ToUpper(config.Mechanism) {
	case "", "PLAIN":
		return plain.Auth{User: config.Username, Pass: config.Password}.AsMechanism(), nil
	case "SCRAM-SHA-256":
		return scram.Auth{User: config.Username, Pass: config.Password}.AsSha256Mechanism(), nil
	case "SCRAM-SHA-512":
		return scram.Auth{User: config.Username, Pass: config.Password}.AsSha512Mechanism(), nil
	default:
		return nil, fmt.Errorf("the SASL mechanism %q is none of PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512", config.Mechanism)
	}
}

// greet gets the first metadata. Each try goes to the next of the brokers that the path names.
func (c *cluster) greet(ctx context.Context, brokers int) (err error) {
	for range brokers {
		switch err = c.refresh(ctx); {
		case err == nil:
			return nil
		case errors.Is(err, kerr.UnknownTopicOrPartition):
			return backoff.Permanent(remote.Outage{Err: errors.New("the cluster has no such topic")}) // as a broker may say while it starts
		case errors.Is(err, io.EOF):
			err = fmt.Errorf("the broker hangs up, so check KAFKA_SECURITY_PROTOCOL and any SASL credentials: %w", err)
		case errors.Is(err, context.DeadlineExceeded):
			err = fmt.Errorf("the broker does not answer, so check its address and KAFKA_SECURITY_PROTOCOL: %w", err)
		}
	}
	return judge(err)
}

// judge marks the errors that no waiting mends.
func judge(err error) error {
	if code, ok := errors.AsType[*kerr.Error](err); ok && !code.Retriable && code != kerr.UnknownServerError ||
		errors.As(err, new(*tls.CertificateVerificationError)) {
		return backoff.Permanent(err)
	}
	return err
}

// ask retries a step, with fresh metadata each time, since leaders move.
func (c *cluster) ask(ctx context.Context, step func(*metadata) error) error {
	return retry(ctx, c.patience, func(isAgain bool) error {
		if isAgain {
			if err := c.refresh(ctx); err != nil {
				return judge(err)
			}
		}
		return judge(step(c.metadata.Load()))
	})
}

func (c *cluster) refresh(ctx context.Context) error {
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &c.topic}}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return err
	} else if len(response.Topics) != 1 {
		return errNoAnswer
	}
	topic := response.Topics[0]
	if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
		return err
	}
	m := &metadata{topicID: topic.TopicID, leaders: make([]leader, len(topic.Partitions))}
	m.id = fmt.Sprintf("%s/%s/%x", url.QueryEscape(*cmp.Or(response.ClusterID, new(""))), c.topic, topic.TopicID)
	for _, p := range topic.Partitions {
		if p.Partition < 0 || int(p.Partition) >= len(m.leaders) {
			return errNoAnswer
		}
		m.leaders[p.Partition] = leader{p.Leader, p.LeaderEpoch}
	}
	switch old := c.metadata.Load(); {
	case old != nil && old.id != m.id:
		return backoff.Permanent(errMadeAnew)
	case len(m.leaders) == 0 || old != nil && len(old.leaders) > len(m.leaders):
		return errNoAnswer
	}
	c.metadata.Store(m)
	return nil
}

var errNoAnswer = errors.New("the broker's answer lacks what was asked for")

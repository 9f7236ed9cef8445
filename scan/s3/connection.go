package s3

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

// Config says where a store's server is and who asks.
type Config struct {
	// Endpoint is the server's URL, such as https://minio.example.com:9000. Empty means AWS.
	Endpoint string
	// Region is that of the buckets. If it is empty, the server is asked once for each.
	// Without an Endpoint it is only a first guess, and a bucket is found in any region.
	Region string
	// VirtualHosts puts the bucket in the host's name. Otherwise it goes in the path,
	// except at the providers that are known to want it in the name, such as AWS.
	VirtualHosts bool
	// Without a key, requests are anonymous.
	AccessKeyID, SecretAccessKey, SessionToken string
}

// settings are a Config, with credentials that may come from elsewhere.
type settings struct {
	Config
	credentials *credentials.Credentials
	// These choose among the hosts of AWS, if there is no Endpoint.
	fips, accelerate, noDualStack bool
}

func (c Config) settings() settings {
	return settings{Config: c, credentials: credentials.NewStaticV4(c.AccessKeyID, c.SecretAccessKey, c.SessionToken)}
}

const (
	awsHost     = "s3.amazonaws.com"
	usualRegion = "us-east-1"
)

// A connection is the way to one server, or to all regions of AWS.
type connection struct {
	settings
	server    url.URL
	suffix    string // what tells a bucket of this server from those of others
	transport http.RoundTripper

	first *client
	moved sync.Map // the clients of the buckets that proved to be in other regions
}

// A client signs for one region, or asks for each bucket's.
type client struct {
	*minio.Client
	region string
}

func (s settings) connect(transport http.RoundTripper) (_ *connection, err error) {
	server, err := url.Parse(strings.TrimSuffix(cmp.Or(s.Endpoint, "https://"+awsHost), "/"))
	if err != nil || server.Scheme != "http" && server.Scheme != "https" || server.Host == "" ||
		server.User != nil || server.Path != "" || server.RawQuery != "" {
		// It may hold a password, so it is not repeated.
		return nil, errors.New("the S3 endpoint must be http:// or https://, a host and perhaps a port, and no more")
	}
	usualPort := map[string]string{"http": ":80", "https": ":443"}[server.Scheme]
	server.Host = strings.ToLower(strings.TrimSuffix(server.Host, usualPort))
	c := &connection{settings: s, server: *server, transport: transport}
	switch {
	case !s3utils.IsAmazonEndpoint(*server):
		c.suffix = "@" + server.Host
	case server.Host != awsHost:
		c.pinHost()
	case s.fips && s.accelerate:
		return nil, errors.New("use_fips_endpoint and use_accelerate_endpoint exclude each other")
	}
	c.first, err = c.newClient(c.Region)
	return c, err
}

// pinHost keeps to the host of AWS that was given. The library makes up its own from the region.
func (c *connection) pinHost() {
	c.fips, c.noDualStack = false, !strings.Contains(c.server.Host, "dualstack")
	c.accelerate = strings.HasPrefix(c.server.Host, "s3-accelerate.")
	if c.accelerate {
		c.server.Host = awsHost
	} else {
		c.Region = s3utils.GetRegionFromURL(c.server)
	}
}

func (c *connection) newClient(region string) (*client, error) {
	host, stack := c.server.Host, "dualstack."
	if c.noDualStack {
		stack = ""
	}
	if host == awsHost && (c.fips || c.accelerate) {
		region = cmp.Or(region, usualRegion) // the library would ask the plain host for it
	}
	if host == awsHost && c.fips {
		host = "s3-fips." + stack + region + ".amazonaws.com"
	}
	options := &minio.Options{
		Creds: c.credentials, Secure: c.server.Scheme == "https", Transport: c.transport, Region: region, MaxRetries: 1,
	}
	if c.VirtualHosts {
		options.BucketLookup = minio.BucketLookupDNS
	}
	inner, err := minio.New(host, options)
	if err != nil {
		return nil, fmt.Errorf("the S3 endpoint: %w", err)
	}
	inner.SetS3EnableDualstack(!c.noDualStack)
	if c.accelerate {
		inner.SetS3TransferAccelerate("s3-accelerate." + stack + "amazonaws.com")
	}
	return &client{Client: inner, region: region}, nil
}

// ask makes some requests of a bucket, and again if AWS replies that it is in another region.
func (c *connection) ask(bucket string, requests func(*minio.Client) error) error {
	asked := c.first
	if moved, ok := c.moved.Load(bucket); ok {
		asked = moved.(*client)
	}
	err := requests(asked.Client)
	if region := regionOf(err); region != "" && region != asked.region && c.server.Host == awsHost {
		if asked, err = c.newClient(region); err != nil {
			return err
		}
		c.moved.Store(bucket, asked)
		err = requests(asked.Client)
	}
	return asked.explain(err)
}

// regionOf returns the region to which a reply sends us, if it does.
func regionOf(err error) string {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	isName := strings.Trim(reply.Region, "abcdefghijklmnopqrstuvwxyz0123456789-") == "" // it may go into a host's
	if isName && reply.StatusCode >= http.StatusMovedPermanently && reply.StatusCode <= http.StatusBadRequest {
		return reply.Region
	}
	return ""
}

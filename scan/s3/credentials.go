package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/sluice/sluice/internal/remote"
)

// credentials returns those that the AWS SDK finds: the profile's, else those of the machine's role. It fetches none yet.
func (p profile) credentials(name, region string, transport *http.Transport) (*credentials.Credentials, error) {
	if p["mfa_serial"] != "" && p["role_arn"] != "" {
		return nil, fmt.Errorf("AWS profile %s: mfa_serial is not supported; see `aws configure export-credentials`", name)
	}
	if (p["aws_access_key_id"] == "") != (p["aws_secret_access_key"] == "") {
		return nil, fmt.Errorf("AWS profile %s: set both aws_access_key_id and aws_secret_access_key, or neither", name)
	}
	source := "the machine's AWS role"
	options := []func(*config.LoadOptions) error{
		config.WithSharedConfigFiles([]string{configFile()}), config.WithSharedCredentialsFiles([]string{credentialsFile()}),
		config.WithRegion(cmp.Or(region, usualRegion)), config.WithLogger(logging.Nop{}),
		config.WithHTTPClient(credentialsClient(transport)), p.withEndpoints(),
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName = cmp.Or(o.RoleSessionName, "sluice")
		}),
	}
	if cmp.Or(p["aws_access_key_id"], p["role_arn"], p["credential_process"], p["sso_role_name"], p["login_session"]) != "" {
		source = "AWS profile " + name
		options = append(options, config.WithSharedConfigProfile(name)) // which puts it before a web identity
	}
	found, err := config.LoadDefaultConfig(context.Background(), options...)
	if err != nil {
		return nil, credentialsError(source, err)
	}
	cache := found.Credentials.(*aws.CredentialsCache)
	if cache.IsCredentialsProvider(new(processcreds.Provider)) {
		cache = aws.NewCredentialsCache(processcreds.NewProvider(p.command()))
	}
	isGuess := cache.IsCredentialsProvider(new(ec2rolecreds.Provider))
	return credentials.New(&provider{cache: cache, source: source, isGuess: isGuess}), nil
}

// command returns the profile's credential_process. The SDK drops the first and last
// quote of "a b" "c d", and both readers drop those of a lone path.
func (p profile) command() string {
	command := p["credential_process"]
	if _, err := exec.LookPath(command); err == nil {
		return `"` + command + `"`
	}
	return command
}

// credentialsClient connects as transport does, but asks no proxy for the machine's own role.
func credentialsClient(transport *http.Transport) aws.HTTPClient {
	return awshttp.NewBuildableClient().WithTimeout(remote.StallTimeout).WithTransportOptions(func(t *http.Transport) {
		t.DialContext, t.DialTLSContext, t.DisableKeepAlives = transport.DialContext, transport.DialTLSContext, true
		t.Proxy = func(request *http.Request) (*url.URL, error) {
			if net.ParseIP(request.URL.Hostname()).IsLinkLocalUnicast() {
				return nil, nil
			}
			return transport.Proxy(request)
		}
	})
}

// withEndpoints sends requests for credentials where they are set to go. The SDK makes
// their clients before it reads the endpoint that is set for all services.
//
//nolint:staticcheck // for that reason, the options that succeed this one come too late
func (p profile) withEndpoints() config.LoadOptionsFunc {
	return config.WithEndpointResolverWithOptions(aws.EndpointResolverWithOptionsFunc(
		func(service, region string, _ ...any) (aws.Endpoint, error) {
			if endpoint := p.endpoint(service); endpoint != "" {
				return aws.Endpoint{URL: endpoint, SigningRegion: region, HostnameImmutable: true}, nil
			}
			return aws.Endpoint{}, new(aws.EndpointNotFoundError)
		}))
}

// A provider hands the SDK's credentials to minio-go, which calls it under a lock.
type provider struct {
	cache   *aws.CredentialsCache
	source  string
	isGuess bool // whether nothing is set up, so that this may be no EC2 instance

	expires bool
	expiry  credentials.Expiry
}

func (p *provider) IsExpired() bool { return p.expires && p.expiry.IsExpired() }

func (p *provider) Retrieve() (credentials.Value, error) { return p.RetrieveWithCredContext(nil) }

func (p *provider) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	p.cache.Invalidate() // it would keep them to their last moment, which is too late for a request that waits
	keys, err := p.cache.Retrieve(context.Background())
	switch {
	case err != nil && p.isGuess:
		return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
	case err != nil:
		return credentials.Value{}, credentialsError(p.source, err)
	}
	p.isGuess, p.expires = false, keys.CanExpire
	p.expiry.SetExpiration(keys.Expires, credentials.DefaultExpiryWindow)
	return credentials.Value{
		AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken,
		SignerType: credentials.SignatureV4,
	}, nil
}

// credentialsError wraps nothing, lest a missing token file pass for a missing object.
func credentialsError(source string, err error) error {
	if process, ok := errors.AsType[*processcreds.ProviderError](err); ok && strings.HasPrefix(process.Err.Error(), "parse") {
		return fmt.Errorf("%s: credential_process did not print credentials as JSON", source) // the SDK quotes what it printed
	}
	return fmt.Errorf("%s: %s", source, err.Error())
}

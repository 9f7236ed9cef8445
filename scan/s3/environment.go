package s3

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

// A profile is the settings of one name in the AWS files. Nested ones are like "s3.addressing_style".
// The AWS SDK reads these files too, but passes over nested settings and faulty lines.
type profile map[string]string

func environmentSettings(transport *http.Transport) (settings, error) {
	name := cmp.Or(os.Getenv("AWS_PROFILE"), os.Getenv("AWS_DEFAULT_PROFILE"), "default")
	p, err := readProfile(name)
	if err != nil {
		return settings{}, err
	}
	s := Config{
		Endpoint: p.endpoint("S3"),
		Region:   cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), p["region"]),

		VirtualHosts:    p["s3.addressing_style"] == "virtual",
		AccessKeyID:     os.Getenv("AWS_ACCESS_KEY_ID"),
		SecretAccessKey: os.Getenv("AWS_SECRET_ACCESS_KEY"),
		SessionToken:    os.Getenv("AWS_SESSION_TOKEN"),
	}.settings()
	s.fips, s.accelerate = isTrue(p.setting("use_fips_endpoint")), isTrue(p["s3.use_accelerate_endpoint"])
	s.noDualStack = strings.EqualFold(cmp.Or(p.setting("use_dualstack_endpoint"), p["s3.use_dualstack_endpoint"]), "false")
	if transport.TLSClientConfig, err = trusting(p.setting("ca_bundle")); err != nil {
		return s, err
	}
	switch {
	case (s.AccessKeyID == "") != (s.SecretAccessKey == ""):
		err = errors.New("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
	case s.AccessKeyID == "":
		s.credentials, err = p.credentials(name, s.Region, transport)
	}
	return s, err
}

func isTrue(value string) bool { return strings.EqualFold(value, "true") }

// setting returns one that a variable of the same name overrides.
func (p profile) setting(name string) string {
	return cmp.Or(os.Getenv("AWS_"+strings.ToUpper(name)), p[name])
}

// endpoint returns the URL that is set for a service, such as "S3" or "SSO OIDC", or "".
func (p profile) endpoint(service string) string {
	if isTrue(p.setting("ignore_configured_endpoint_urls")) {
		return ""
	}
	service = strings.ReplaceAll(service, " ", "_")
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_"+strings.ToUpper(service)), os.Getenv("AWS_ENDPOINT_URL"),
		p[strings.ToLower(service)+".endpoint_url"], p["endpoint_url"])
}

// trusting returns a configuration that trusts only the authorities in a file, or nil for no file.
func trusting(bundle string) (*tls.Config, error) {
	if bundle == "" {
		return nil, nil
	}
	roots := x509.NewCertPool()
	if text, _ := os.ReadFile(bundle); !roots.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("the CA bundle %s cannot be read, or has no PEM certificate", bundle)
	}
	return &tls.Config{RootCAs: roots}, nil
}

func configFile() string { return awsFile("AWS_CONFIG_FILE", "config") }

func credentialsFile() string { return awsFile("AWS_SHARED_CREDENTIALS_FILE", "credentials") }

func awsFile(variable, usualName string) string {
	path := os.Getenv(variable)
	if home, err := os.UserHomeDir(); path == "" && err == nil {
		return filepath.Join(home, ".aws", usualName)
	}
	return path
}

// readProfile refuses a name that leads nowhere, since it may have been meant to set an endpoint.
func readProfile(name string) (profile, error) {
	p, services := profile{}, profile{}
	if err := cmp.Or(p.read(configFile(), name, "profile "+name), p.read(credentialsFile(), name)); err != nil {
		return nil, err
	}
	if len(p) == 0 && name != "default" {
		return nil, fmt.Errorf("there is no AWS profile %q", name)
	}
	if p["services"] == "" {
		return p, nil
	}
	if err := services.read(configFile(), "services "+p["services"]); err != nil || len(services) == 0 {
		return nil, cmp.Or(err, fmt.Errorf("AWS profile %s: %s has no section [services %s]", name, configFile(), p["services"]))
	}
	maps.Copy(p, services)
	return p, nil
}

// read adds some sections of a file, which need not exist.
func (p profile) read(path string, sections ...string) error {
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true, SpaceBeforeInlineComment: true}, path)
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	} else if err != nil { // it quotes the line, which may hold a secret
		return fmt.Errorf("%s has a line that is neither a [section] nor a key = value", path)
	}
	for _, section := range sections {
		for _, key := range file.Section(section).Keys() {
			p[key.Name()] = key.Value()
			for _, line := range key.NestedValues() {
				name, value, _ := strings.Cut(line, "=")
				p[key.Name()+"."+strings.TrimSpace(name)] = strings.TrimSpace(value)
			}
		}
	}
	return nil
}

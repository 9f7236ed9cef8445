package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strings"
)

// environmentConfig reads variables that are named after librdkafka's settings.
func environmentConfig() (c Config, err error) {
	c = Config{
		Mechanism: os.Getenv("KAFKA_SASL_MECHANISM"),
		Username:  os.Getenv("KAFKA_SASL_USERNAME"),
		Password:  os.Getenv("KAFKA_SASL_PASSWORD"),

		Registry:         os.Getenv("SCHEMA_REGISTRY_URL"),
		RegistryUsername: os.Getenv("SCHEMA_REGISTRY_USERNAME"),
		RegistryPassword: os.Getenv("SCHEMA_REGISTRY_PASSWORD"),
	}
	authorities, certificate := os.Getenv("KAFKA_SSL_CA_LOCATION"), os.Getenv("KAFKA_SSL_CERTIFICATE_LOCATION")
	usesTLS := c.Username != "" || authorities != "" || certificate != "" // so that no password goes in the clear unasked
	switch protocol := strings.ToUpper(os.Getenv("KAFKA_SECURITY_PROTOCOL")); protocol {
	case "":
	case "PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL":
		if strings.HasPrefix(protocol, "SASL") != (c.Username != "") {
			return c, fmt.Errorf("KAFKA_SECURITY_PROTOCOL is %s; set KAFKA_SASL_USERNAME with SASL_SSL and SASL_PLAINTEXT, and only with those", protocol)
		}
		usesTLS = strings.HasSuffix(protocol, "SSL")
	default:
		return c, errors.New("KAFKA_SECURITY_PROTOCOL must be PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	}
	if usesTLS {
		c.TLS, err = loadTLS(authorities, certificate, cmp.Or(os.Getenv("KAFKA_SSL_KEY_LOCATION"), certificate))
	}
	return c, err
}

// loadTLS takes the names of PEM files. The system's authorities stay, since a registry may need them.
func loadTLS(authorities, certificate, key string) (*tls.Config, error) {
	config := new(tls.Config)
	if authorities != "" {
		system, _ := x509.SystemCertPool()
		config.RootCAs = cmp.Or(system, x509.NewCertPool())
		if text, _ := os.ReadFile(authorities); !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, errors.New("KAFKA_SSL_CA_LOCATION names no file that has a PEM certificate")
		}
	}
	if certificate != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil { // which would quote a key that was set in place of its file's name
			return nil, errors.New("KAFKA_SSL_CERTIFICATE_LOCATION and KAFKA_SSL_KEY_LOCATION must name the PEM files " +
				"of a certificate and of its key, without a passphrase")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

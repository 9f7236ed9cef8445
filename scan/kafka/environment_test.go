package kafka_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/testserver/kafkatest"
	"github.com/sluice/sluice/scan/kafka"
)

func TestTLSAndSASL(t *testing.T) {
	schema := record(`n "int"`)
	registry := httptest.NewTLSServer(serveSchemas(object{"1": schema}))
	defer registry.Close()
	pair, file := registry.TLS.Certificates[0], filepath.Join(t.TempDir(), "pair.pem")
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})
	text = append(text, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})...)

	c := kafkatest.Start(t, 1, kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}),
		kfake.EnableSASL(), kfake.Superuser("PLAIN", "ann", "a-secret"),
		kfake.Superuser("SCRAM-SHA-256", "ann", "a-secret"), kfake.Superuser("SCRAM-SHA-512", "ann", "a-secret"))
	c.Must(os.WriteFile(file, text, 0o600))
	roots := x509.NewCertPool()
	roots.AddCert(registry.Certificate())
	c.Client = c.NewClient(kgo.DialTLSConfig(&tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}}),
		kgo.SASL(scram.Auth{User: "ann", Pass: "a-secret"}.AsSha256Mechanism()))
	c.Produce(encoded(1, schema, object{"n": 7}))

	for change, outcome := range map[string]string{
		"KAFKA_SASL_MECHANISM=":                   "7",
		"KAFKA_SASL_MECHANISM=scram-sha-256":      "7",
		"KAFKA_SASL_MECHANISM=SCRAM-SHA-512":      "7",
		"KAFKA_SECURITY_PROTOCOL=SASL_SSL":        "7",
		"KAFKA_SASL_MECHANISM=GSSAPI":             "is none of PLAIN",
		"KAFKA_SASL_PASSWORD=b-secret":            "SASL",
		"KAFKA_SECURITY_PROTOCOL=SASL_PLAINTEXT":  "KAFKA_SECURITY_PROTOCOL",
		"KAFKA_SECURITY_PROTOCOL=SSL":             "only with those",
		"KAFKA_SECURITY_PROTOCOL=TLS":             "must be PLAINTEXT",
		"KAFKA_SSL_CA_LOCATION=":                  "unknown authority",
		"KAFKA_SSL_CA_LOCATION=missing":           "names no file",
		"KAFKA_SSL_KEY_LOCATION=a-secret":         "must name the PEM files",
		"SCHEMA_REGISTRY_URL=https://a:secret@b/": "SCHEMA_REGISTRY_PASSWORD",
	} {
		t.Run(change, func(t *testing.T) {
			for _, setting := range []string{
				"KAFKA_SASL_USERNAME=ann", "KAFKA_SASL_PASSWORD=a-secret", "KAFKA_SSL_CA_LOCATION=" + file,
				"KAFKA_SSL_CERTIFICATE_LOCATION=" + file, "SCHEMA_REGISTRY_URL=" + registry.URL, change,
			} {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv(name, value)
			}
			got := answer(t, c.URL(), "SELECT n FROM topic", sluice.Feeds(kafka.FromEnvironment()))
			t.Log(got)
			if outcome == "7" {
				want(t, got, outcome)
			} else if wantError(t, got, outcome); strings.Contains(got, "secret") {
				t.Errorf("a secret is in %s", got)
			}
		})
	}
}

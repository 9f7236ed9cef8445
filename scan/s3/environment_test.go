package s3_test

import (
	"encoding/pem"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/scan"
	"github.com/sluice/sluice/scan/s3"
)

const (
	environmentKeys = "AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=key-Secret "
	profileKeys     = "aws_access_key_id = own\naws_secret_access_key = key-Secret\n"
	emptyListing    = "<ListBucketResult></ListBucketResult>"
)

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	must(0, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// fromEnvironment returns a store that sees only the given configuration and variables, and no metadata service.
func fromEnvironment(t *testing.T, config, variables string) *s3.Store {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_CONFIG_FILE", write(t, "config", config))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for pair := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(pair, "=")
		t.Setenv(name, value)
	}
	store := s3.FromEnvironment()
	t.Cleanup(func() { store.Close() })
	return store
}

var signature = regexp.MustCompile(`Credential=([^/]*)/[0-9]+/([^/]*)/`)

// mockAWS stands for every host. Its bucket "far" is in ap-south-1, and a role's key is the role's name.
// It returns the requests so far, each as its host, key and region.
func mockAWS(t *testing.T, store *s3.Store, roleLasts time.Duration) *[]string {
	asked := new([]string)
	s3.Intercept(t, store, func(w http.ResponseWriter, r *http.Request) {
		signed := signature.FindStringSubmatch(r.Header.Get("Authorization"))
		*asked = append(*asked, r.Host+" "+signed[1]+" "+signed[2])
		switch {
		case r.FormValue("Action") == "AssumeRole":
			fmt.Fprintf(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId>
				<SecretAccessKey>Secret</SecretAccessKey><SessionToken>Secret</SessionToken><Expiration>%s</Expiration>
				</Credentials></AssumeRoleResult></AssumeRoleResponse>`, r.FormValue("RoleArn"), time.Now().Add(roleLasts).UTC().Format(time.RFC3339))
		case strings.HasPrefix(r.Host, "far.") && signed[2] != "ap-south-1":
			w.Header().Set("X-Amz-Bucket-Region", "ap-south-1")
			http.Error(w, "<Error><Code>PermanentRedirect</Code><Message>Go.</Message></Error>", http.StatusMovedPermanently)
		case r.URL.Query().Has("list-type"):
			fmt.Fprint(w, emptyListing)
		default:
			w.Header().Set("ETag", `"1"`)
			http.ServeContent(w, r, "", time.Unix(1e9, 0), strings.NewReader("abc"))
		}
	})
	return asked
}

func TestWhereRequestsGoAndWhoSignsThem(t *testing.T) {
	process := write(t, "print keys", "#!/bin/sh\n"+`echo '{"Version": 1, "AccessKeyId": "printed'$1'", "SecretAccessKey": "Secret"}'`)
	const (
		region   = "[default]\nregion = eu-west-1\n"
		usual    = "near.s3.dualstack.eu-west-1.amazonaws.com "
		services = "services = own\n[services own]\ns3 =\n  endpoint_url = http://127.0.0.1:2\nsts =\n  endpoint_url = http://127.0.0.1:3\n"
		role     = region + "role_arn = outer\nsource_profile = base\n"
		base     = "[profile base]\n" + profileKeys
	)
	for _, c := range []struct{ config, variables, want string }{
		{region, environmentKeys, usual + "id eu-west-1"},
		{region + "[profile work]\ns3 =\n  addressing_style = virtual\nregion = ap-south-1\nendpoint_url = http://localhost:1\n",
			environmentKeys + "AWS_PROFILE=work", "near.localhost:1 id ap-south-1"},
		{region + "endpoint_url = http://127.0.0.1:1\n" + services, environmentKeys, "127.0.0.1:2 id eu-west-1"},
		{region + services, environmentKeys + "AWS_ENDPOINT_URL=http://127.0.0.1:4", "127.0.0.1:4 id eu-west-1"},
		{region + services, environmentKeys + "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS=true", usual + "id eu-west-1"},
		{region, environmentKeys + "AWS_ENDPOINT_URL_S3=https://s3.us-west-2.amazonaws.com", "near.s3.us-west-2.amazonaws.com id us-west-2"},
		{region, environmentKeys + "AWS_ENDPOINT_URL=https://s3-accelerate.amazonaws.com", "near.s3-accelerate.amazonaws.com id eu-west-1"},
		{region + "s3 =\n  use_accelerate_endpoint = true\n", environmentKeys, "near.s3-accelerate.dualstack.amazonaws.com id eu-west-1"},
		{"", environmentKeys + "AWS_USE_FIPS_ENDPOINT=true", "near.s3-fips.dualstack.us-east-1.amazonaws.com id us-east-1"},
		{region + "use_dualstack_endpoint = false\n", environmentKeys, "near.s3.eu-west-1.amazonaws.com id eu-west-1"},

		{region + profileKeys, environmentKeys, usual + "id eu-west-1"},
		{region + profileKeys, "AWS_WEB_IDENTITY_TOKEN_FILE=unused AWS_ROLE_ARN=unused", usual + "own eu-west-1"},
		{region + "credential_process = \"" + process + "\"\n", "", usual + "printed eu-west-1"},
		{region + "credential_process = \"" + process + "\" \"-too\"\n", "", usual + "printed-too eu-west-1"},
		{role + base, "", "sts.eu-west-1.amazonaws.com own eu-west-1, " + usual + "outer eu-west-1"},
		{role + services + base, "", "127.0.0.1:3 own eu-west-1, 127.0.0.1:2 outer eu-west-1"},
		{role + "[profile base]\nrole_arn = inner\nsource_profile = root\n[profile root]\n" + profileKeys, "AWS_ENDPOINT_URL=http://127.0.0.1:4",
			"127.0.0.1:4 own eu-west-1, 127.0.0.1:4 inner eu-west-1, 127.0.0.1:4 outer eu-west-1"},
	} {
		store := fromEnvironment(t, c.config, c.variables)
		asked := mockAWS(t, store, time.Hour)
		if _, err := store.Resolve(t.Context(), "s3://near/a"); err != nil || len(*asked) > 0 {
			t.Errorf("%+v: resolving asked %q, %v", c, *asked, err)
		}
		if _, err := store.List(t.Context(), "s3a://near"); err != nil || strings.Join(*asked, ", ") != c.want {
			t.Errorf("%+v: asked %q, %v", c, *asked, err)
		}
	}
}

func TestFaultySettingsAreNamedAndSendNothing(t *testing.T) {
	garbled := write(t, "garbled", "#!/bin/sh\necho key-Secret")
	for _, c := range []struct{ config, variables, want string }{
		{"[default]\nkey-Secret\n", environmentKeys, "config has a line that is neither"},
		{"", environmentKeys + "AWS_PROFILE=typo", `no AWS profile "typo"`},
		{"[default]\nservices = typo\n", environmentKeys, "no section [services typo]"},
		{"", environmentKeys + "AWS_CA_BUNDLE=missing.pem", "the CA bundle missing.pem"},
		{"[default]\n" + profileKeys, "AWS_ACCESS_KEY_ID=id", "set both AWS_ACCESS_KEY_ID"},
		{"[default]\naws_secret_access_key = key-Secret\n", "", "set both aws_access_key_id"},
		{"[default]\nrole_arn = a\nsource_profile = default\nmfa_serial = 1\n" + profileKeys, "", "mfa_serial is not supported"},
		{"[default]\ncredential_process = " + garbled, "", "AWS profile default: credential_process did not print"},
		{"", environmentKeys, "a directory bucket needs the endpoint"},
	} {
		store, bucket := fromEnvironment(t, c.config, c.variables), "near"
		if strings.Contains(c.want, "directory") {
			bucket = "near--usw2-az1--x-s3"
		}
		asked := mockAWS(t, store, time.Hour)
		_, err := store.Stat(t.Context(), "s3://"+bucket+"/a")
		if text := fmt.Sprint(err); !strings.Contains(text, c.want) || strings.Contains(text, "-Secret") || len(*asked) > 0 {
			t.Errorf("%+v: asked %q, %v", c, *asked, err)
		}
	}
}

func TestARoleIsAssumedAgainWhenItEnds(t *testing.T) {
	for lasts, again := range map[time.Duration]bool{time.Hour: false, 0: true} {
		store := fromEnvironment(t, "[default]\nregion = eu-west-1\nrole_arn = a\nsource_profile = default\n"+profileKeys,
			"AWS_ENDPOINT_URL=http://127.0.0.1:1")
		asked := mockAWS(t, store, lasts)
		must(store.List(t.Context(), "s3://near"))
		must(store.List(t.Context(), "s3://near"))
		if slices.Contains((*asked)[2:], "127.0.0.1:1 own eu-west-1") != again {
			t.Errorf("with a role for %s: asked %q", lasts, *asked)
		}
	}
}

func TestABucketIsFoundInAnotherRegion(t *testing.T) {
	const first, right = "far.s3.dualstack.eu-west-1.amazonaws.com id eu-west-1", "far.s3.dualstack.ap-south-1.amazonaws.com id ap-south-1"
	entry := scan.Entry{Path: "s3://far/a", Size: 3, Version: "1"}
	for name, use := range map[string]func(*s3.Store) error{
		"stat": func(s *s3.Store) error { _, err := s.Stat(t.Context(), entry.Path); return err },
		"list": func(s *s3.Store) error { _, err := s.List(t.Context(), "s3://far"); return err },
		"read": func(s *s3.Store) error { _, err := readWhole(t, s, entry); return err },
	} {
		store := fromEnvironment(t, "", environmentKeys+"AWS_REGION=eu-west-1")
		asked := mockAWS(t, store, 0)
		must(0, use(store))
		must(0, use(store))
		must(store.List(t.Context(), "s3://near"))
		if !slices.Equal(*asked, []string{first, right, right, strings.Replace(first, "far", "near", 1)}) {
			t.Errorf("%s: asked %q", name, *asked)
		}

		store = fromEnvironment(t, "", environmentKeys+"AWS_ENDPOINT_URL=https://s3.eu-west-1.amazonaws.com")
		asked = mockAWS(t, store, 0)
		if err := use(store); !strings.Contains(fmt.Sprint(err), "in region ap-south-1, not eu-west-1") || len(*asked) != 1 {
			t.Errorf("%s, at a given endpoint: asked %q, %v", name, *asked, err)
		}
	}
}

func TestAPrivateAuthorityIsTrustedOnlyIfNamed(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, emptyListing) }))
	server.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	server.StartTLS()
	defer server.Close()
	bundle := write(t, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	for config, want := range map[string]string{"": "certificate", "[default]\nca_bundle = " + bundle: "<nil>"} {
		store := fromEnvironment(t, config, environmentKeys+"AWS_REGION=eu-west-1 AWS_ENDPOINT_URL="+server.URL)
		if _, err := store.List(t.Context(), "s3://near"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s in it", config, err, want)
		}
	}
}

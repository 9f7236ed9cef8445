package doris

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/fixture"
	"github.com/sluice/sluice/bridge/internal/web"
	"github.com/sluice/sluice/internal/testserver/doristest"
)

func TestURLs(t *testing.T) {
	t.Setenv("DORIS_PASSWORD", "from the environment")
	got := fixture.Must(New("starrocks://FE/a%2Fb?tls=true&timeout=90s")).(*target)
	if text := fmt.Sprint(&got.frontEnd, " ", got.database, got.timeout, got.User, got.Password); text != "https://fe:8030 a/b1m30srootfrom the environment" {
		t.Errorf("got %s, want the URL's parts, the defaults and the environment's password", text)
	}
	for _, address := range []string{
		"doris://u:secret@host", "doris://u:secret@host/db/table", "doris://u:1/secret@host/db", "doris://u:1?secret@host/db",
		"doris://u:1#secret@host/db", "doris://u:secret%zz@host/db", "http://u:secret@host/db", "doris://host/db?password=secret",
		"doris://host/db?tls=secret", "doris://host/db?timezone=secret", "doris://host/db?timezone=Local",
		"doris://host/db?timeout=0s", "doris://host/db?datetime_scale=7", "doris://host/db?label_life=secret",
		"doris://host/db?header.Strict_Mode=secret", "doris://host/db?header.where=secret", "doris://host/db?header.a=secret%0Ab:c",
		"doris://host/db?header.secret:=a", "doris://host/db?header.a=secret&header.A=secret",
	} {
		if _, err := New(address); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want an error without the password", address, err)
		}
	}
}

func TestFollow(t *testing.T) {
	for _, c := range [][3]string{
		{"http://fe/x", "http://u:se/c@r#e?t%@be:8040/api/db/t/_stream_load?", "http://be:8040/api/db/t/_stream_load?"},
		{"http://fe/x", "http://u:a/api/secret@be/api/db/t@x/_stream_load", "http://be/api/db/t@x/_stream_load"},
		{"http://fe/x", "https://be/api/db/t@x/_stream_load", "https://be/api/db/t@x/_stream_load"},
		{"http://fe/x", "/other", "http://fe/other"},
		{"https://fe/x", "http://u:secret@be/api/db/t/_stream_load", "from https to http://be,"},
		{"http://fe/x", "ftp://u:secret@be/", "no HTTP address"},
		{"http://fe/x", "http://u:secret@[/api/", "no HTTP address"},
	} {
		got, err := client{new(target)}.follow(http.MethodPut, c[0], c[1])
		if got != c[2] && (err == nil || !strings.Contains(err.Error(), c[2]) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s: got %q, %v, want %q and no password", c[1], got, err, c[2])
		}
	}
}

func put(t *testing.T, address string) (web.Answer, error) {
	c := client{fixture.Must(New(address)).(*target)}
	return c.do(t.Context(), web.AskTime, http.MethodPut, c.path("t", "_stream_load"), http.Header{"Expect": {"100-continue"}}, []byte("{}"))
}

func TestRedirectsAreBounded(t *testing.T) {
	cluster := doristest.Start(t, doristest.Doris)
	cluster.Script(func(doristest.Load) doristest.Fault { return doristest.Circle })
	a, err := put(t, cluster.URL())
	fixture.WantError(t, err, "redirects more than")
	if a.Sent || len(cluster.Loads()) != 1+maxRedirects {
		t.Errorf("got %+v after %d requests, want nothing sent after %d", a, len(cluster.Loads()), 1+maxRedirects)
	}
}

func TestBrokenHeaderShowsNoPassword(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 307 Moved\r\nLocation: http://u:p\x01w@be/api/\r\n\r\n")
	}))
	defer server.Close()
	_, err := put(t, "doris://u:p%01w@"+server.Listener.Addr().String()+"/db")
	fixture.WantError(t, err, "http://be/api/")
}

func TestCertificateIsChecked(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	_, err := put(t, "doris://"+server.Listener.Addr().String()+"/db?tls=true")
	fixture.WantError(t, err, "certificate")
	if new(target).Promise().Transient(err) {
		t.Error("it would be retried")
	}
}

// A trusting target knows the stand-in's certificate.
type trusting struct {
	bridge.Target
	trust *tls.Config
}

func (t trusting) Connect(ctx context.Context, request bridge.Request) (bridge.Session, error) {
	s, err := t.Target.Connect(ctx, request)
	s.(*session).Transport.TLSClientConfig = t.trust
	return s, err
}

func TestOnlyTheFrontEndHasTLS(t *testing.T) {
	for _, backScheme := range []string{"http", "https"} {
		cluster := doristest.Start(t, doristest.Doris, "n tinyint")
		plainURL, trust := cluster.Secure(backScheme)
		load := func(address string, rows int) error {
			to := bridge.Destination{Target: trusting{fixture.Must(New(address)), trust}, Table: "t", NoProgress: true}
			_, err := bridge.Load(t.Context(), bridge.FromStream(fixture.Counting(rows), bridge.Limits{}), to)
			return err
		}
		fixture.WantError(t, load(plainURL, 200), "does not fit tinyint")
		fixture.WantError(t, load(plainURL, 3), "303", "tls=frontend")
		fixture.WantError(t, load(cluster.URL()+"?tls=true", 3), "tls=frontend")
		if err := load(cluster.URL()+"?tls=frontend", 3); err != nil || len(cluster.Rows()) != 3 {
			t.Errorf("%s: got %v and %q, want 3 rows", backScheme, err, cluster.Rows())
		}
	}
}

package clickhouse_test

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/clickhouse"
	"github.com/sluice/sluice/bridge/internal/fixture"
	. "github.com/sluice/sluice/internal/testserver/clickhousetest" //nolint:revive // for the faults' names
)

func TestURLs(t *testing.T) {
	for address, want := range map[string]string{
		"clickhouse://Host":                                 "clickhouse://host:8123/default",
		"clickhouse://u:secret@host/db?tls=true":            "clickhouse://host:8443/db",
		"clickhouse://u:secret/@host/db":                    "%2F",
		"clickhouse://u:secret@host/db?password=secret":     "parameters are timeout, tls and tls_ca",
		"clickhouse://u:secret@host/db?tls_ca=secret":       "PEM file",
		"clickhouse://host/db?setting.async_insert=1":       "cannot change the setting async_insert",
		"clickhouse://host/db?setting.a=secret&setting.a=2": "twice",
	} {
		target, err := clickhouse.New(address)
		if err == nil && target.Promise().Address != want || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%s: got %v and %v, want %s", address, target, err, want)
		}
	}
}

func TestLogin(t *testing.T) {
	s := StartStandIn(t, "MergeTree", "n Int64")
	_, err := newJob(t, "clickhouse://u:mistaken@"+s.Host).load(fixture.Counting(1))
	if fixture.WantError(t, err, "Code: 516"); strings.Contains(err.Error(), "mistaken") {
		t.Errorf("the password is in %v", err)
	}
	t.Setenv("CLICKHOUSE_PASSWORD", Password)
	newJob(t, "clickhouse://"+s.Host).mustLoad(fixture.Counting(1))
	newJob(t, s.URL()+"?setting.password=x").mustFail(fixture.Counting(1), "no setting password")
}

func TestTLS(t *testing.T) {
	s := StartStandIn(t, "MergeTree", "n Int64")
	front := httptest.NewUnstartedServer(s)
	front.Config.ErrorLog = log.New(io.Discard, "", 0)
	front.StartTLS()
	defer front.Close()
	address, authority := Server{Host: front.Listener.Addr().String()}.URL(), filepath.Join(t.TempDir(), "ca.pem")
	fixture.Must(0, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}), 0o600))
	newJob(t, address+"?tls=true").mustFail(fixture.Counting(3), "certificate")
	newJob(t, s.URL()+"?tls=true").mustFail(fixture.Counting(3), "HTTPS port")
	if newJob(t, address+"?tls_ca="+url.QueryEscape(authority)).mustLoad(fixture.Counting(3)); s.Rows() != 3 {
		t.Errorf("the table has %d rows", s.Rows())
	}
}

func exception(code string) Fault {
	return Reply(http.StatusInternalServerError, "Code: "+code+". DB::Exception: so it goes")
}

func TestFaults(t *testing.T) {
	afterwards := func(fault Fault) Fault {
		return func(w http.ResponseWriter, pass func() (int, []byte)) {
			pass()
			fault(w, nil)
		}
	}
	for name, c := range map[string]struct {
		fault            Fault
		doubtful, passes bool
	}{
		"lost request":     {LoseRequest, true, true},
		"lost reply":       {LoseReply, true, true},
		"gateway":          {afterwards(Reply(http.StatusGatewayTimeout, "")), true, true},
		"memory":           {afterwards(exception("241")), true, true},
		"too many parts":   {exception("252"), false, true},
		"denied":           {exception("497"), false, false},
		"error within 200": {Reply(http.StatusOK, "Code: 1. DB::Exception: so it goes"), true, false},
		"redirect":         {Reply(http.StatusTemporaryRedirect, ""), true, false},
	} {
		for _, engine := range []string{"MergeTree", "MergeTree" + keepsTokens} {
			s := StartStandIn(t, engine, "n Int64")
			j := newJob(t, s.Proxy(t, inTurn("INSERT", None, c.fault)).URL())
			stops := c.doubtful && engine == "MergeTree"
			report, err := j.load(fixture.Counting(2500))
			if (err == nil) != (c.passes && !stops) || (report.Notices == "") == (engine == "MergeTree") {
				t.Errorf("%s, %s: got %v and %+v", name, engine, err, report)
			}
			if report, err = j.load(fixture.Counting(2500)); errors.Is(err, bridge.ErrInDoubt) != stops {
				t.Errorf("%s, %s: the next run gave %v", name, engine, err)
			} else if stops {
				j.Arrived = new(s.Rows() - report.JobLoaded)
				j.mustLoad(fixture.Counting(2500))
			}
			if s.Rows() != 2500 {
				t.Errorf("%s, %s: the table has %d rows", name, engine, s.Rows())
			}
		}
	}
}

func TestAnyQuestionMayGoUnanswered(t *testing.T) {
	for lost, asked := 1, 1; lost <= asked; lost++ {
		s := StartStandIn(t, "MergeTree"+keepsTokens, "n Int64")
		asked = 0
		_, err := newJob(t, s.Proxy(t, func(statement string) Fault {
			if strings.HasPrefix(statement, "SELECT") {
				if asked++; asked == lost {
					return LoseReply
				}
			}
			return None
		}).URL()).load(fixture.Counting(5))
		if err != nil || s.Rows() != 5 {
			t.Errorf("without reply %d: got %v and %d rows, want 5 rows", lost, err, s.Rows())
		}
	}
}

func TestTokensThatCannotBeTrusted(t *testing.T) {
	const replicated = "ReplicatedMergeTree SETTINGS replicated_deduplication_window = 100, replicated_deduplication_window_seconds = "
	late := func(_ http.ResponseWriter, pass func() (int, []byte)) {
		pass()
		time.Sleep(600 * time.Millisecond)
	}
	none := Reply(http.StatusOK, `{"parts": "0", "rows": "0"}`)
	for _, c := range []struct {
		engine        string
		insert, parts Fault
		want          string
	}{
		{replicated + "3600", LoseReply, None, ""},
		{replicated + "1", late, None, "forgotten their token by now"},
		{"MergeTree" + keepsTokens, LoseReply, exception("497"), "grant SELECT on system.parts"},
		{"MergeTree" + keepsTokens, LoseReply, none, "has not grown"},
	} {
		s, inserts := StartStandIn(t, c.engine, "n Int64"), inTurn("INSERT", c.insert)
		_, err := newJob(t, s.Proxy(t, func(statement string) Fault {
			if strings.Contains(statement, "system.parts") {
				return c.parts
			}
			return inserts(statement)
		}).URL()).load(fixture.Counting(5))
		if errors.Is(err, bridge.ErrInDoubt) != (c.want != "") || err != nil && !strings.Contains(err.Error(), c.want) || s.Rows() != 5 {
			t.Errorf("%s: got %v and %d rows, want %q", c.engine, err, s.Rows(), c.want)
		}
	}
}

func TestWhatItCannotDoIsRefused(t *testing.T) {
	j := newJob(t, StartStandIn(t, "MergeTree", "n Int64").URL())
	j.Mode, j.Key = bridge.Upsert, []string{"n"}
	j.mustFail(fixture.Counting(1), "ReplacingMergeTree")
	j.Mode, j.Key, j.ReplaceWhere = bridge.Replace, nil, "n = 0"
	j.mustFail(fixture.Counting(1), "cannot do --replace-where")
}

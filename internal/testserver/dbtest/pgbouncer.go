//go:build unix

package dbtest

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

// PgBouncer returns a URL that leads to a PostgreSQL server through a pooler in transaction mode.
func PgBouncer(t testing.TB, db Database) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program = "/usr/sbin/pgbouncer"
	}
	u, err := url.Parse(db.URL)
	must(t, err)
	folder, owner := serverFolder(t)
	port, settings := freePort(t), filepath.Join(folder, "pgbouncer.ini")
	must(t, os.WriteFile(settings, fmt.Appendf(nil, "[databases]\npostgres = host=127.0.0.1 port=%s user=sluice password=%s\n"+
		"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\nunix_socket_dir =\nauth_type = any\n"+
		"pool_mode = transaction\nserver_round_robin = 1\n", u.Port(), Password, port), 0o644))
	pooler := exec.Command(program, settings)
	pooler.SysProcAttr = &syscall.SysProcAttr{Credential: owner}
	must(t, pooler.Start())
	t.Cleanup(func() { _, _ = pooler.Process.Kill(), pooler.Wait() })
	u.Host = fmt.Sprint("127.0.0.1:", port)
	pooled := open(t, "pgx", u.String())
	for begun := time.Now(); pooled.Ping() != nil; time.Sleep(20 * time.Millisecond) {
		if time.Since(begun) > time.Minute {
			t.Fatal("PgBouncer does not start")
		}
	}
	return u.String()
}

package mysql_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/bridge/mysql"
)

func TestMalformedURLsKeepTheirSecrets(t *testing.T) {
	for _, url := range []string{
		"mysql://u:hush/hush@127.0.0.1/db", "mysql://u:1/hush@127.0.0.1/db", "mysql://u:1#hush@127.0.0.1/db",
		"mysql://u:hush%@127.0.0.1/db", "mysql://u:hush@127.0.0.1", "mysql://u@127.0.0.1/db?password=hush",
	} {
		if _, err := mysql.New(url); err == nil || strings.Contains(err.Error(), "hush") {
			t.Errorf("%s: got %v, want an error without the password", url, err)
		}
	}
}

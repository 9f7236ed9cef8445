// Package sparktest runs Spark applications for tests and benchmarks: each on a cluster of
// its own, of two executors on loopback. SLUICE_SPARK names the environment that has pyspark.
package sparktest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const settings = `spark.master local-cluster[2,1,1024]
spark.driver.host 127.0.0.1
spark.driver.bindAddress 127.0.0.1
spark.ui.enabled false
spark.master.rest.enabled false
spark.eventLog.enabled true
spark.eventLog.compress false
spark.eventLog.rolling.enabled false
spark.eventLog.dir %[1]s/events
spark.local.dir %[1]s/local
spark.sql.warehouse.dir %[1]s/warehouse
`

// Cluster is a home for Spark, in which it leaves all its files.
type Cluster struct {
	Home        string
	environment string
}

// New makes a home in a temporary folder.
func New(t testing.TB) Cluster {
	t.Helper()
	c := Cluster{Home: t.TempDir(), environment: os.Getenv("SLUICE_SPARK")}
	installed, _ := filepath.Glob(c.environment + "/lib/python3*/site-packages/pyspark")
	if c.environment == "" || len(installed) == 0 {
		t.Fatal("set SLUICE_SPARK to the folder that integrations/spark/environment.sh prints")
	}
	var err error
	for _, name := range []string{"bin", "jars", "python"} {
		err = errors.Join(err, os.Symlink(filepath.Join(installed[0], name), filepath.Join(c.Home, name)))
	}
	if err = errors.Join(err, os.Mkdir(c.Home+"/conf", 0o777), os.Mkdir(c.Home+"/events", 0o777),
		os.WriteFile(c.Home+"/conf/spark-defaults.conf", fmt.Appendf(nil, settings, c.Home), 0o666)); err != nil {
		t.Fatal(err)
	}
	return c
}

// Submit returns a spark-submit command.
func (c Cluster) Submit(args ...string) *exec.Cmd {
	return c.command(c.Home+"/bin/spark-submit", args)
}

// Python returns a command for a script that ends before it would start Spark.
func (c Cluster) Python(args ...string) *exec.Cmd { return c.command(c.python(), args) }

func (c Cluster) python() string { return c.environment + "/bin/python" }

func (c Cluster) command(program string, args []string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Env = []string{
		"SPARK_HOME=" + c.Home, "HOME=" + c.Home, "SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=127.0.0.1",
		"PYSPARK_PYTHON=" + c.python(), "PATH=" + os.Getenv("PATH") + ":" + c.environment + "/bin",
		"LC_ALL=C.UTF-8", // or else the JVM misses the files whose names are not ASCII
	}
	return command
}

// Events returns the event logs of all applications so far.
func (c Cluster) Events(t testing.TB) (events []byte) {
	t.Helper()
	paths, _ := filepath.Glob(c.Home + "/events/[^.]*")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		events = append(events, data...)
	}
	return events
}

// Build compiles the sluice command, and returns its path.
func Build(t testing.TB) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sluice")
	command := exec.Command("go", "build", "-o", path, "github.com/sluice/sluice/cmd/sluice")
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

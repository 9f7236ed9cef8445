package hdfs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/colinmarc/hdfs/v2"
	"google.golang.org/protobuf/encoding/prototext"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// writeConfiguration puts names and values in a folder's core-site.xml.
func writeConfiguration(folder string, pairs ...any) {
	text := "<configuration>"
	for ; len(pairs) > 0; pairs = pairs[2:] {
		text += fmt.Sprintf("<property><name>%v</name><value>%v</value></property>", pairs[0], pairs[1])
	}
	must(0, os.WriteFile(filepath.Join(folder, "core-site.xml"), []byte(text+"</configuration>"), 0o600))
}

// configure points the environment at a configuration of names and values.
func configure(t *testing.T, pairs ...any) {
	folder := t.TempDir()
	writeConfiguration(folder, pairs...)
	t.Setenv("HADOOP_CONF_DIR", folder)
	t.Setenv("HADOOP_USER_NAME", "tester")
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "")
}

// giveTokens points the environment at a file of tokens, each a kind and a service.
func giveTokens(t *testing.T, tokens ...[2]string) {
	data := append([]byte("HDTS\x00"), byte(len(tokens)))
	for _, token := range tokens {
		for _, field := range []string{token[0] + token[1], "identifier", "password", token[0], token[1]} {
			data = append(append(data, byte(len(field))), field...)
		}
	}
	path := filepath.Join(t.TempDir(), "tokens")
	must(0, os.WriteFile(path, append(data, 0), 0o600))
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", path)
}

func TestEachFileHasOneSpelling(t *testing.T) {
	configure(t, " fs.defaultFS ", "\n  hdfs://lake\n", "dfs.nameservices", "other, lake", "dfs.ha.namenodes.lake", "a, b",
		"dfs.namenode.rpc-address.lake.a", " One:8020 ", "dfs.namenode.rpc-address.lake.b", "two:9000")
	store := FromEnvironment()
	for want, spellings := range map[string]string{
		"hdfs://lake/t/f":       "hdfs:///t/f hdfs://lake//t/./f hdfs://lake:8020/t/u/../f/ hdfs://one/t/f HDFS://TWO:9000/t/f",
		"hdfs://two:8020/t/f":   "hdfs://two/t/f hdfs://Two:8020/t/f",
		"hdfs://[::1]:8020/t/F": "hdfs://[::1]/t/F",
	} {
		for path := range strings.FieldsSeq(spellings) {
			if got, err := store.Resolve(t.Context(), path); got != want {
				t.Errorf("%s: got %s, %v, want %s", path, got, err, want)
			}
		}
	}
	own := New(func(string) (hdfs.ClientOptions, error) {
		return hdfs.ClientOptions{Addresses: []string{"b:1", "a:1"}}, nil
	})
	if got := must(own.Resolve(t.Context(), "hdfs:///t//f")); got != "hdfs://a:1,b:1/t/f" {
		t.Errorf("got %s, want the path with both name nodes", got)
	}
}

func TestTheDefaultFileSystem(t *testing.T) {
	for standard, want := range map[string]string{
		"hdfs://node": "hdfs://node:8020/f", "s3a://bucket": "names no name node", "": "names no name node",
	} {
		configure(t, "fs.defaultFS", standard)
		if got := fmt.Sprint(FromEnvironment().Resolve(t.Context(), "hdfs:///f")); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s in it", standard, got, want)
		}
	}
}

func TestEachClusterGetsOnlyItsOwnToken(t *testing.T) {
	const kind = hdfs.HDFSDelegationTokenKind
	configure(t, "dfs.nameservices", "lake", "dfs.namenode.rpc-address.lake", "127.0.0.1:1")
	giveTokens(t, [2]string{kind, "ha-hdfs:lake"}, [2]string{kind, "ha-hdfs:other"}, [2]string{kind, "127.0.0.1:2"},
		[2]string{"YARN_AM_RM_TOKEN", "127.0.0.1:3"})
	for authority, want := range map[string]string{
		"lake": "ha-hdfs:lake", "127.0.0.1:1": "ha-hdfs:lake", "127.0.0.1:2": "127.0.0.1:2", "localhost:2": "127.0.0.1:2",
		"127.0.0.2:2": "tester", "127.0.0.1:3": "tester",
	} {
		options := must(environmentCluster(authority)).options
		got := options.User
		if options.Token != nil {
			got = options.Token.Service
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", authority, got, want)
		}
	}
}

// Erasure coding came with Hadoop 3, so the tests' cluster has none.
func TestAnErasureCodedFileIsRefused(t *testing.T) {
	var status hdfs.FileStatus
	must(0, prototext.UnmarshalOptions{AllowPartial: true}.Unmarshal([]byte("ecPolicy {id: 1}"), &status))
	if err := checkLayout(&status); !errors.Is(err, errors.ErrUnsupported) || mayPass(err) {
		t.Errorf("got %v, want ErrUnsupported, for good", err)
	}
}

func TestKerberosWithoutATicketSaysWhatToDo(t *testing.T) {
	configure(t, "hadoop.security.authentication", "kerberos")
	empty := filepath.Join(t.TempDir(), "cache")
	must(0, os.WriteFile(empty, nil, 0o600))
	for _, cache := range []string{"FILE:" + empty, empty + "-missing"} {
		t.Setenv("KRB5CCNAME", cache)
		if _, err := environmentCluster("127.0.0.1:1"); !strings.Contains(fmt.Sprint(err), "run kinit") {
			t.Errorf("%s: got %v, want advice to run kinit", cache, err)
		}
	}
}
